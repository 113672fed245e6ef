# shellcheck shell=bash
# Building the release that wrote format 1, from this repository's history.
# shellcheck disable=SC2154 # deploy/lib/build.sh, which the caller sources first, sets $root and $cached

released_commit=fa572fd

has_released() {
    git -C "$root" cat-file -e "$released_commit^{commit}" 2>/dev/null
}

# Exports $DELTAQ_RELEASED, the folder of that release's program.
need_released() {
    local prefix
    has_released || die "this checkout lacks the commit $released_commit" "use a clone with its whole history"
    need_libraries release
    cached released "$released_commit $prefix" build_released "$prefix"
    export DELTAQ_RELEASED=$cached
}

# build_released PREFIX FOLDER
build_released() {
    say "Building $released_commit, into $2"
    mkdir -p "$2/source"
    git -C "$root" archive "$released_commit" | tar -x -C "$2/source"
    cmake -S "$2/source" -B "$2/build" -G Ninja --log-level=WARNING -DDELTAQ_PREFIX="$1" -DDELTAQ_TESTS=OFF \
        -DDELTAQ_ODBC=OFF >/dev/null
    ninja -C "$2/build" -j "$(nproc)" --quiet deltaq >&2
    mv "$2/build/deltaq" "$2"
    rm -r "$2/source" "$2/build"
}
