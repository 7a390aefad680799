# Completion of samepad's commands for bash, with the bash-completion package.

# shellcheck disable=SC2016
_samepad_candidates='
@CANDIDATES@
'

# Readline would not see that @NAME is a folder, so this adds the slash.
_samepad_files_after_at() {
    local i
    for i in "${!COMPREPLY[@]}"; do
        if [[ -d ${COMPREPLY[i]/#\~\//$HOME/} ]]; then
            COMPREPLY[i]+=/
            compopt -o nospace
        fi
        COMPREPLY[i]=@${COMPREPLY[i]}
    done
}

_samepad() {
    # shellcheck disable=SC2034
    local cur prev words cword candidate listed=()
    _init_completion -n =@: || return
    local typed=("${words[@]:0:cword}" "$cur")
    [[ $cur != --*=* ]] || cur=${cur#*=}
    cur=${cur#\\}
    cur=${cur#@}
    while IFS=$'\t' read -r candidate _; do
        case $candidate in
        :files) _filedir ;;
        :folders) _filedir -d ;;
        "$cur"*) listed+=("$candidate") ;;
        esac
    done < <(sh -c "$_samepad_candidates" sh "${typed[@]}")
    # $2 is the text that readline will replace.
    [[ $2 != @* && $2 != \\@* ]] || _samepad_files_after_at
    COMPREPLY+=("${listed[@]}")
}

complete -F _samepad samepad
