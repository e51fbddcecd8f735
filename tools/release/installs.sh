#!/usr/bin/env bash
# Installs the wheel in dist/, the sdist and the git URL, and runs each with no compiler in reach.
# The argument is an environment with a CUDA torch. One with a CPU-only torch is made afresh.
set -euo pipefail
cuda_env=$1
root=$(git rev-parse --show-toplevel)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp -r "$root"/{examples,devkit} .

"${PYTHON:-python3}" -m venv cpu
cpu_env=$work/cpu
"$cpu_env/bin/pip" install --quiet -r "$root/requirements/demo.txt" build "setuptools>=77"

install() {
  local env=$1 target=$2
  shift 2
  "$env/bin/python" -m pip install --quiet --no-deps --target "$target" "$@"
}

install "$cpu_env" . -r "$root/requirements/weights.txt"

cat >arrays.py <<END
import sys, numpy, scipy.ndimage
scipy.ndimage.gaussian_filter(numpy.ones([64] * 3), 2)
assert "torch" not in sys.modules
END

cat >network.py <<END
import torch
from devkit.networks import ClassicUNet
with torch.no_grad():
    ClassicUNet().eval()(torch.randn(1, 1, 48, 48, 48))
END

run() {
  local env=$1 target=$work/$2
  local launch=(env PATH="$env/bin" PYTHONPATH="$target" "$target/bin/volops" run)
  "${launch[@]}" "$target/bin/volops" check
  "${launch[@]}" --report network.py 2>&1 | tee network.log
  grep -q "^network.conv3d .* accelerated$" network.log
  "${launch[@]}" --report arrays.py 2>&1 | tee arrays.log
  grep -q "accelerated 1 of 1 calls" arrays.log
}

PATH=$cpu_env/bin install "$cpu_env" wheel-cpu "$root"/dist/*linux*.whl
PATH=$cuda_env/bin install "$cuda_env" wheel-cuda "$root"/dist/*linux*.whl
run "$cpu_env" wheel-cpu
# The demo's weights are TorchScript, which the newest torch cannot load.
PYTHONPATH=$work/wheel-cpu "$cpu_env/bin/python" -m examples.demo
run "$cuda_env" wheel-cuda | tee cuda.log
grep -q "CUDA: kernels loaded" cuda.log
grep -q "^License-Expression:.*NVIDIA" wheel-cuda/*.dist-info/METADATA

git clone --quiet "$root" source
"$cpu_env/bin/python" -m build --sdist --no-isolation --outdir . source >/dev/null
time install "$cpu_env" sdist --no-build-isolation ./*.tar.gz
run "$cpu_env" sdist
VOLOPS_CUDA=0 install "$cuda_env" git "git+file://$root"
run "$cuda_env" git
