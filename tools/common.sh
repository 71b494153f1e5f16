# Shared by the scripts in this folder. They work under build/, so a second run compiles only what changed.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD
unset PYTHONPATH

# The tests that run each instruction set against the NumPy reference.
kernel_tests=(tests/test_{assign,update,lloyd,seeding,spaces,pca,pca_routes,pca_scaling,fuzz}.py)

# stage NAME [MESON OPTION]...: compile the package into build/NAME/site.
stage() {
    local folder=$root/build/$1
    shift
    [ -f "$folder/meson/build.ninja" ] || meson setup "$folder/meson" "$@" \
        -Dpython.platlibdir="$folder/site" -Dpython.purelibdir="$folder/site" -Dpython.bytecompile=-1
    # The list of Python files is read when the build is configured.
    meson setup --reconfigure "$folder/meson" >/dev/null
    rm -rf "$folder/site"
    meson install -C "$folder/meson" --quiet
}
