# A pipe's exit code is that of its last part, so `pytest | tail` hides a failure. This prints the
# codes of a pipe in which an earlier part has failed, and changes nothing else. `pipefail` would
# change what the script does, and would fail `yes | head`.

unset REDRAFT_WATCH_PIPES
# The line goes to a descriptor of its own, so that it never lands in a file or a variable.
exec 19>&2
redraft_subshell=$BASH_SUBSHELL
# The trap runs before each part of the next pipe, and finds the same codes each time.
redraft_printed=

redraft_note_pipe() {
    local IFS=' '
    local codes=" ${*:1:$#-1} "
    # Code 141 means that the reader had enough.
    while [[ $codes == *" 141 "* ]]; do codes=${codes/ 141 / 0 }; done
    if [[ ${codes% * } == *[1-9]* && $codes != "$redraft_printed" ]]; then
        printf '\n[Exit codes in the pipe:%s]\n' "${codes% }" >&19
        redraft_printed=$codes
    fi
    # A subshell does not inherit the exit trap.
    if [[ $redraft_subshell != "$BASH_SUBSHELL" ]]; then
        redraft_subshell=$BASH_SUBSHELL
        trap -- "$redraft_trap" EXIT
    fi
}

# A command that is no pipe takes the first arm, since a call would slow a loop down. The last
# argument keeps `$_` as it was, and the redirection keeps the trap out of `set -x`.
# shellcheck disable=SC2016
redraft_trap='case ${#PIPESTATUS[@]}:$BASH_SUBSHELL in
    "1:$redraft_subshell") ;;
    *) redraft_note_pipe "${PIPESTATUS[@]}" "$_" ;;
esac 2>/dev/null'
set -o functrace
trap -- "$redraft_trap" EXIT DEBUG
