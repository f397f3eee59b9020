# shellcheck shell=bash
# Commands and options come from the program's own tables; anything else is a file's name.
_reflex() {
    mapfile -t COMPREPLY < <("${1/#\~\//$HOME/}" --complete "${COMP_WORDS[@]:1:COMP_CWORD}" | sort -u)
}
complete -o default -F _reflex reflex
