#!/bin/bash
# Run a quick part of the tests on another platform, from x86-64 Linux. See docs/platforms.md.
# Usage: .ci/platform.sh PLATFORM [arguments for pytest, in place of the usual tests]
# Set ENVIRONMENTS to a folder, to keep what is installed for the next run.
set -euo pipefail
cd "$(dirname "$0")/.."
platform=${1:?name one of newest, free-threaded, oldest, arm64, windows and pyodide}
shift
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
home=$(realpath -m "${ENVIRONMENTS:-$scratch}/$platform")
python=$home/run-python

pip=(-m pip install --quiet --no-compile --only-binary :all: pytest hypothesis mpmath)
core=(tests/engine tests/compiler tests/training/test_jit_fit.py tests/test_console.py
    -k "not (older_processors or transformer or hurwitz)") # the slowest
pictures=(tests/viz/test_viz_{draw,fonts,labels}.py)

conda() {
    micromamba create --quiet --yes --prefix "$home" --override-channels --channel conda-forge "$@"
}

# The host's pip fetches these wheels, far sooner than an emulated one would.
install_into() {
    python3 "${pip[@]}" --no-warn-conflicts --python-version 3.14 --target "$@"
}

# Make $python a script that runs this command. It comes last, and so marks a finished install.
launcher() {
    printf '#!/bin/bash\nexec %s "$@"\n' "$*" > "$python"
    chmod +x "$python"
}

install_natively() {
    "$home/bin/python" "${pip[@]}" "$@"
    launcher "env PATH='$home/bin':\"\$PATH\" python"
}

case $platform in
newest)
    tests=("${core[@]}" "${pictures[@]}" tests/derivatives tests/nn tests/teaching)
    install() {
        conda pip python=3.15
        install_natively ".[demos]" pandas playwright polars
    }
    ;;
free-threaded) # which has no pygraphviz, and so needs a Graphviz of its own
    tests=("${core[@]}")
    install() {
        conda pip "python=3.14.*=*_cp314t" graphviz
        install_natively ".[fast]" pandas
    }
    ;;
oldest) # Graphviz, llvmlite and numba are those of Colab
    tests=("${core[@]}" "${pictures[@]}" tests/derivatives tests/training tests/test_docs.py)
    install() {
        conda pip python=3.11.0 graphviz=2.42
        grep -ohP '"\K[\w-]+>=[\d.]+' pyproject.toml hatch_build.py | sed 's/>=/==/' > "$home/oldest"
        install_natively --constraint "$home/oldest" ".[demos]" numba==0.61.2 pandas playwright polars
    }
    ;;
arm64)
    tests=(tests/compiler/test_{jit_math,native,vectors}.py
        tests/training/test_jit_fit.py::test_a_batch_in_chunks_sums_every_case_once)
    install() {
        conda --platform linux-aarch64 python=3.14 sysroot_linux-aarch64=2.28 \
            libglib xorg-libxext xorg-libxrender # which pygraphviz's wheel links to
        install_into "$home/lib/python3.14/site-packages" ".[fast]" \
            --platform={manylinux_2_{26,27,28},manylinux2014}_aarch64
        # -0 makes the script sys.executable, so that child processes are emulated too.
        launcher "qemu-aarch64-static -cpu neoverse-n1 -L '$home/aarch64-conda-linux-gnu/sysroot'" \
            "-0 '$python' -E PYTHONHOME='$home' '$home/bin/python3.14'"
    }
    ;;
windows)
    tests=("${core[@]}" tests/training/test_checkpoints.py)
    install() {
        conda --platform win-64 python=3.14
        install_into "$home/Lib/site-packages" ".[fast]" pandas colorama tzdata --platform win_amd64
        rm "$home/DLLs/_wmi.pyd" # which Wine cannot run
        command install -Dt "$home/wine/drive_c/windows/Fonts" /usr/share/fonts/truetype/liberation/*
        # Start Wine's desktop first. If Graphviz starts it, it holds Graphviz's pipes open for ever.
        echo "import ctypes; ctypes.windll.user32.GetDesktopWindow()" > "$home/Lib/sitecustomize.py"
        # ucrtbase=n picks Microsoft's C library, which came with Python, over Wine's own.
        # Without winedbg, a crash ends the run instead of waiting for a click.
        launcher "env WINEPREFIX='$home/wine' WINEDEBUG=-all WINEPATH='$home/Library/bin'" \
            "WINEDLLOVERRIDES='mscoree,mshtml,winedbg.exe=;ucrtbase=n,b' wine '$home/python.exe'"
    }
    ;;
pyodide) # in Node.js, with no NumPy
    tests=(tests/engine/test_{accuracy,graphs,slopes,value}.py
        tests/derivatives/test_{random_programs,symbolic,transforms}.py)
    install() {
        install_into "$home/packages" --platform any
        cp .ci/pyodide.mjs browser/package.json "$home"
        npm install --prefix "$home" --silent --no-audit --no-fund
        launcher "node '$home/pyodide.mjs'"
    }
    ;;
*)
    echo "there is no platform named $platform" >&2
    exit 2
    ;;
esac

# Through pipes, whose encoding on Windows is cp1252.
run() { : | PYTHONPATH=$PWD timeout --verbose 20m "$python" "$@" 2>&1 | cat; }

[ -x "$python" ] || install
run -m pytest -p no:cacheprovider -ra "${@:-${tests[@]}}"

# The README's first command. browser/test_site.py is what draws in Pyodide.
if [ $# = 0 ] && [ "$platform" != pyodide ]; then
    run demos/symmetry.py --out "$scratch/out" | tee "$scratch/report"
    grep -q "^Seed.*64/64" "$scratch/report"
    grep -q "</svg>" "$scratch/out/symmetry_graph.svg"
fi
