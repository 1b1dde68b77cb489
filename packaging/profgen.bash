# shellcheck shell=bash
# Completion for profgen. The options come from its --help; what nothing else matches is a file name.
_profgen() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} choices='' command=()
    [[ $word == = ]] && word=''
    [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $COMP_CWORD -gt 1 && ${COMP_WORDS[1]} != -* ]] && command=("${COMP_WORDS[1]}")
    if [[ $before == --format ]]; then
        choices='extbinary text binary gcc bolt propeller'
    elif [[ $before == --post-link ]]; then
        choices='bolt propeller'
    elif [[ $before == --kind ]]; then
        choices='lines probes contexts'
    elif [[ $before == --sampler ]]; then
        choices='auto hardware software'
    elif [[ $word == -* ]]; then
        choices=$("$1" "${command[@]}" --help 2>/dev/null | grep -oE -- '--[a-z][a-z0-9-]+' | sort -u)
    elif [[ $COMP_CWORD == 1 ]]; then
        choices=$("$1" --help 2>/dev/null | sed -n '/^Commands/,/^$/s/^  \([a-z]*\) .*/\1/p')
    elif [[ $COMP_CWORD == 2 && $before == memprof ]]; then
        choices='merge show'
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _profgen profgen
