# shellcheck shell=bash
# Installing what a build needs, and building.
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

build_packages=(g++ cmake ninja-build pkgconf libglib2.0-dev libjansson-dev libyaml-dev libavro-dev libcsv-dev
    libmicrohttpd-dev zlib1g-dev libcmocka-dev)
[[ ${DELTAQ_ODBC-} == OFF ]] || build_packages+=(unixodbc-dev)
# The same libraries, from either source. A process can have only one libcurl, and conda's librdkafka brings its own.
# Its RocksDB likewise brings Snappy.
conda_libraries=(librdkafka=2.14.1 'rocksdb=11.8.1=*default*' simdjson=4.6.11)
distribution_libraries=(librdkafka-dev librocksdb-dev libsimdjson-dev libsnappy-dev libcurl4-openssl-dev)

# So that checkouts share what ccache has.
export CCACHE_BASEDIR=$root

# need_libraries PRESET: sets $prefix to the conda prefix, or to nothing for the distribution's libraries.
need_libraries() {
    local conda
    conda=$(type -P micromamba || type -P mamba || type -P conda || true)
    if [[ $1 == distribution || -z $conda ]]; then
        need_packages "${build_packages[@]}" "${distribution_libraries[@]}"
        prefix=
    else
        need_packages "${build_packages[@]}"
        cached libraries "${conda_libraries[*]}" install_prefix
        prefix=$cached
    fi
}

install_prefix() {
    say "Installing from conda-forge, into $1: ${conda_libraries[*]}"
    "$conda" create --yes --quiet --prefix "$1" --override-channels --channel conda-forge \
        "${conda_libraries[@]}" >&2
}

# Puts promtool on the PATH. Its package is only unpacked, since installing that would start a server.
need_promtool() {
    ! command -v promtool >/dev/null || return 0
    cached promtool "$(cat /etc/os-release)" unpack_promtool
    PATH=$cached/usr/bin:$PATH
}

unpack_promtool() (
    local package=promtool lists=()
    say "Unpacking promtool from apt, into $1"
    mkdir -p "$1/lists/partial"
    cd "$1" || exit
    if ! apt-cache show prometheus &>/dev/null; then
        lists=(-o "Dir::State::Lists=$1/lists")
        apt-get -qq "${lists[@]}" update >&2
    fi
    [[ -n $(apt-cache "${lists[@]}" show promtool 2>/dev/null) ]] || package=prometheus
    apt-get -qq "${lists[@]}" -o APT::Sandbox::User="$(id -un)" download "$package" >&2
    dpkg-deb --fsys-tarfile ./*.deb | tar -x ./usr/bin/promtool
    rm -r lists ./*.deb
)

# configure PRESET: prepares build/PRESET.
configure() {
    local prefix launcher
    need_libraries "$1"
    launcher=$(type -P ccache || true)
    cmake -S "$root" --preset "$1" --log-level=WARNING -DDELTAQ_PREFIX="$prefix" -DDELTAQ_ODBC="${DELTAQ_ODBC:-ON}" \
        -DCMAKE_C_COMPILER_LAUNCHER="$launcher" -DCMAKE_CXX_COMPILER_LAUNCHER="$launcher" >/dev/null
}

# build PRESET [TARGET...]: everything, when no target is named. Only a terminal gets a line for each step.
build() {
    local options=(-j "$(nproc)")
    [[ -t 2 ]] || options+=(--quiet)
    configure "$1"
    say "Building in build/$1"
    ninja -C "$root/build/$1" "${options[@]}" "${@:2}" >&2
}

# unit_tests PRESET
unit_tests() {
    ctest --test-dir "$root/build/$1" -j "$(nproc)" --timeout 300 --no-tests=error --output-on-failure --progress
}
