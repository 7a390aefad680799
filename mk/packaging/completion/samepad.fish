# Completion of samepad's commands for fish.

function __samepad_complete
    set -l script '
@CANDIDATES@
'
    set -l word (commandline --current-token --cut-at-cursor)
    set -l finished (commandline --current-process --tokenize --cut-at-cursor)
    set -l lead (string match --regex -- '^(?:--[^=]*=)?@?' "$word")
    set -l rest (string replace --regex -- '^(?:--[^=]*=)?@?' '' "$word")
    for candidate in (sh -c $script sh $finished "$word")
        switch $candidate
            case :files
                printf '%s\n' "$lead"(__fish_complete_path "$rest")
            case :folders
                printf '%s\n' "$lead"(__fish_complete_directories "$rest")
            case '*'
                printf '%s\n' "$lead$candidate"
        end
    end
end

complete --command samepad --no-files --arguments '(__samepad_complete)'
