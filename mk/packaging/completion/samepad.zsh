#compdef samepad
# Completion of samepad's commands for zsh.

local script='
@CANDIDATES@
'
local -a candidates listed
local result=1
candidates=(${(f)"$(sh -c $script sh "${(@Q)words[1,CURRENT-1]}" "$PREFIX")"})
listed=(${${candidates:#:*}/$'\t'/:})

compset -P 1 '--[^=]#='
compset -P @
_describe -t words samepad listed && result=0
case $candidates[-1] in
:files) _files && result=0 ;;
:folders) _files -/ && result=0 ;;
esac
return result
