# shellcheck shell=bash
# What the scripts share: messages, the download cache, and installing what is missing.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
cache=${XDG_CACHE_HOME:-$HOME/.cache}/deltaq

say() {
    printf '%s\n' "$*" >&2
}

# die MESSAGE [HINT]
die() {
    say "${0##*/}: $1"
    [[ -z ${2-} ]] || say "hint: $2"
    exit 1
}

# locked NAME COMMAND...: one at a time, among all checkouts that share the cache.
locked() {
    mkdir -p "$cache"
    (
        flock 9
        "${@:2}" 9>&-
    ) 9>"$cache/$1.lock"
}

# Installs those of the named Debian packages that are missing.
need_packages() {
    local package missing=()
    if ! command -v dpkg-query >/dev/null; then
        say "This system has no dpkg, so it must already have its equivalents of: $*"
        return
    fi
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]} == 0)) || locked apt install_packages "${missing[@]}"
}

install_packages() {
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
    say "Installing with apt: $*"
    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "installing needs root, and there is no sudo" "as root: apt-get install $*"
        apt=(sudo "${apt[@]}")
    fi
    "${apt[@]}" update >&2
    "${apt[@]}" install -y --no-install-recommends "$@" >"$cache/apt.log" ||
        die "apt could not install the packages" "see $cache/apt.log"
}

# cached NAME RECIPE FILL...: sets $cached to a folder that `FILL... FOLDER` filled, once for each RECIPE text.
cached() {
    cached=$cache/$1-$(sha256sum <<<"$2" | cut -c1-12)
    [[ -e $cached/.complete ]] || locked "$1" fill_once "$cached" "${@:3}"
}

fill_once() {
    [[ ! -e $1/.complete ]] || return 0
    rm -rf "$1"
    "${@:2}" "$1"
    touch "$1/.complete"
}

# Puts a Python that has tests/requirements.txt first on the PATH.
need_python() {
    python3 -c 'import ensurepip' 2>/dev/null || need_packages python3-venv ca-certificates
    cached python "$(python3 --version && cat "$root/tests/requirements.txt")" install_python
    PATH=$cached/bin:$PATH
}

install_python() {
    say "Installing with pip, into $1: $(xargs <"$root/tests/requirements.txt")"
    python3 -m venv "$1"
    "$1/bin/pip" install --quiet --requirement "$root/tests/requirements.txt" >&2
}

# Sets $kafka_jars to the folder of Apache Kafka's jars.
need_kafka() {
    need_jars kafka "$root/deploy/lib/pom.xml"
    # shellcheck disable=SC2034 # read by the caller
    kafka_jars=$cached
}

# Sets $class_path for the tests' Java parts. Running a source file takes a compiler.
need_java_tests() {
    command -v javac >/dev/null || need_packages default-jdk-headless
    need_kafka
    need_jars test-jars "$root/tests/pom.xml"
    # shellcheck disable=SC2034 # read by the caller
    class_path="$kafka_jars/*:$cached/*"
}

# need_jars NAME POM: sets $cached to the folder of the POM's dependencies.
need_jars() {
    command -v java >/dev/null || need_packages default-jre-headless
    cached "$1" "$(<"$2")" fetch_jars "$2"
}

fetch_jars() {
    command -v mvn >/dev/null || need_packages maven
    say "Fetching the jars of ${1#"$root"/} with Maven, into $2"
    mvn --batch-mode --quiet --file "$1" -DoutputDirectory="$2" \
        org.apache.maven.plugins:maven-dependency-plugin:2.8:copy-dependencies >"$cache/maven.log" 2>&1 ||
        die "Maven could not fetch the jars" "see $cache/maven.log"
}

# Exports $DELTAQ_REGISTRY, the folder of Apicurio Registry, the real schema registry of the tests.
need_registry() {
    local artifact=io.apicurio:apicurio-registry-app:2.3.1.Final:tar.gz:all
    cached registry "$artifact" fetch_registry "$artifact"
    export DELTAQ_REGISTRY=$cached
}

fetch_registry() {
    command -v mvn >/dev/null || need_packages maven
    say "Fetching Apicurio Registry with Maven, into $2"
    mvn --batch-mode --quiet -Dartifact="$1" -DoutputDirectory="$2" \
        org.apache.maven.plugins:maven-dependency-plugin:2.8:copy >"$cache/maven.log" 2>&1 ||
        die "Maven could not fetch the registry" "see $cache/maven.log"
    tar -xzf "$2"/*.tar.gz -C "$2"
    rm "$2"/*.tar.gz
}

port_is_taken() {
    (: <>"/dev/tcp/127.0.0.1/$1") 2>/dev/null
}

# Prints a free port from below the range that the kernel gives to outgoing connections.
free_port() {
    local port
    while port=$((20000 + SRANDOM % 12000)) && port_is_taken "$port"; do :; done
    echo "$port"
}
