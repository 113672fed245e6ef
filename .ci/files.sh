# shellcheck shell=bash
# The files that the formatters and linters look at: all that git has, or would add.
source "$(dirname "${BASH_SOURCE[0]}")/../deploy/lib/build.sh"
cd "$root" || exit

list() {
    local file
    git ls-files --cached --others --exclude-standard -- "$@" | while read -r file; do
        [[ ! -f $file ]] || echo "$file"
    done
}

c_files() { list '*.c' '*.cpp' '*.h'; }
c_sources() { list '*.c' '*.cpp'; }
python_files() { list '*.py'; }
typed_python_files() { list '*.py' ':!tests'; }
shell_files() { list | xargs -d '\n' awk 'FNR == 1 && /^#(!.*bash| shellcheck shell)/ { print FILENAME }'; }

# over LIST [XARGS OPTION...] COMMAND...: a check of no files would always pass, so an empty list fails.
over() {
    local files
    files=$("$1")
    [[ -n $files ]] || die "$1 matches no files"
    xargs -d '\n' "${@:2}" <<<"$files"
}
