PYTHON ?= python3
VENV ?= .venv
CUDA_VENV ?= .venv-cuda
OLDEST_VENV ?= .venv-oldest
NEWEST_VENV ?= .venv-newest
RUN = $(VENV)/bin/python -m
NATIVE_FILES = $(shell find csrc tools benchmarks -name '*.h' -o -name '*.cpp' -o -name '*.cu')
CASES ?= 20000

GPU_STAGES = gpu-build gpu-test gpu-sanitize gpu-bench gpu-bench-one gpu-bench-compile

RELEASE_STAGES = slow release-libraries release-systems release-installs release-torches \
	release-gpu-rehearsal release-portability release-toolkits release-faults sanitize

.PHONY: build demo test quick lint format bench chart support cuda-check wheel release-check gpu-check \
	release-wheel $(RELEASE_STAGES) $(GPU_STAGES)

build: $(VENV)/demo.ready
	$(RUN) tools.build.package

demo: build $(VENV)/weights.ready
	$(RUN) examples.demo $(if $(VOLUME),"$(VOLUME)")

test: $(VENV)/bare.ready
	$(RUN) tools.build.package --tests
	$(RUN) pytest --numprocesses 2 --dist worksteal $(ARGS)

# Real commands, examples, huge volumes and the like, one at a time for their memory.
slow: $(VENV)/bare.ready
	$(RUN) tools.build.package --tests
	$(RUN) pytest tests/slow $(ARGS)

# For the edit loop: the layout, every variant, and a few random cases of every op.
quick: $(VENV)/bare.ready
	$(RUN) tools.build.package --tests
	$(RUN) ruff check .
	VOLOPS_TEST_CASES=8 $(RUN) pytest --numprocesses 2 --dist worksteal -m quick $(ARGS)

lint: $(VENV)/dev.ready
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(VENV)/bin/clang-format --dry-run --Werror $(NATIVE_FILES)

format: $(VENV)/dev.ready
	$(RUN) ruff format .
	$(VENV)/bin/clang-format -i $(NATIVE_FILES)

bench: $(VENV)/bare.ready build
	THP_MEM_ALLOC_ENABLE=1 $(RUN) benchmarks $(ARGS)

# From the results of the suites segmentation, commands, named and models.
chart: $(VENV)/dev.ready
	$(RUN) benchmarks.chart results docs/gains.png

# For example, RELEASES="monai==1.6.3".
support: $(VENV)/bare.ready
	$(RUN) tools.build.package --tests
	$(RUN) tools.release.support $(RELEASES)

sanitize: $(VENV)/dev.ready
	$(RUN) tools.release.sanitize $(CASES)

# Needs nvcc but no GPU.
cuda-check: $(CUDA_VENV)/ready build
	VOLOPS_CUDA=1 TORCH_CUDA_ARCH_LIST=9.0 $(CUDA_VENV)/bin/python -m tools.release.cuda_build

# The CUDA kernels link against a CUDA torch.
WHEEL_VENV = $(if $(shell command -v nvcc),$(CUDA_VENV),$(VENV))
wheel: $(VENV)/release.ready $(if $(shell command -v nvcc),$(CUDA_VENV)/ready)
	rm -f dist/*linux*.whl
	$(WHEEL_VENV)/bin/python -m tools.build.wheel linux
	$(RUN) tools.release.manylinux dist/*linux*.whl

# Each stage also runs alone.
release-check: $(RELEASE_STAGES)

release-wheel: export TORCH_CUDA_ARCH_LIST = 9.0
release-wheel: wheel

release-libraries: $(VENV)/bare.ready $(VENV)/release.ready build
	$(RUN) tools.release.library_suites

release-systems: $(VENV)/release.ready
	$(RUN) tools.release.workflow
	$(RUN) tools.build.wheel macos build/wheels
	$(RUN) tools.build.wheel windows build/wheels

release-installs: release-wheel $(NEWEST_VENV)/ready
	PYTHON=$(PYTHON) bash tools/release/installs.sh $(abspath $(NEWEST_VENV))

release-torches: release-wheel $(VENV)/bare.ready $(OLDEST_VENV)/ready $(NEWEST_VENV)/ready
	$(RUN) tools.build.package --tests
	bash tools/release/torches.sh $(abspath $(VENV) $(OLDEST_VENV) $(NEWEST_VENV))

release-gpu-rehearsal: $(CUDA_VENV)/ready
	rm -rf build/rehearsal && git clone --quiet . build/rehearsal
	TORCH_CUDA_ARCH_LIST=9.0 $(MAKE) -C build/rehearsal gpu-check DEVICE=cpu \
		PYTHON=$(abspath $(CUDA_VENV))/bin/python ARGS="--filter avg-down"

release-portability: $(VENV)/dev.ready
	$(RUN) tools.release.portability

release-toolkits: $(VENV)/dev.ready
	$(RUN) tools.release.toolkits

release-faults: $(VENV)/bare.ready
	$(RUN) tools.release.planted_faults

# These install nothing. $(PYTHON) needs a CUDA torch, NumPy and pytest, with nvcc and ninja on PATH.
# DEVICE=cpu rehearses them without a GPU, with the CUDA kernels' host build in the tests.
DEVICE ?= cuda
ifeq ($(DEVICE),cuda)
GPU_TESTS = -k "(cuda or gpu) and not host"
GPU_SANITIZER = compute-sanitizer --error-exitcode 1
STAGE_LIMIT = 8m
else
GPU_TESTS = -k "cuda or gpu"
HOST_BUILD = --tests
# On 2 cores the build alone takes over 8 minutes.
STAGE_LIMIT = 30m
endif
GPU_BENCH = $(PYTHON) -m benchmarks --device $(DEVICE) --seconds 0.04

# A GPU host may lack every optional dependency of the tests.
gpu-test gpu-sanitize: export VOLOPS_TEST_WITHOUT = .*

# Every stage runs, since some hosts refuse compute-sanitizer.
gpu-check:
	@mkdir -p results; rm -f results/gpu-check.txt; for stage in $(GPU_STAGES); do \
		{ timeout $(STAGE_LIMIT) $(MAKE) $$stage 2>&1 && verdict=passed || verdict=FAILED; \
		echo "$$stage $$verdict" >> results/gpu-check.txt; } | tee results/$$stage.log; done; \
	sed -n '/^Routes that lost/,/^$$/p' results/gpu-bench*.log; \
	cat results/gpu-check.txt; ! grep -q FAILED results/gpu-check.txt

gpu-build:
	VOLOPS_CUDA=1 $(PYTHON) -m tools.build.package $(HOST_BUILD)

gpu-test:
	$(PYTHON) -c "import torch; torch.empty(1, device='$(DEVICE)')"
	$(PYTHON) -m torch_volops
	$(PYTHON) -m pytest $(GPU_TESTS)

gpu-sanitize:
	PYTORCH_NO_CUDA_MEMORY_CACHING=1 VOLOPS_TEST_CASES=10 $(GPU_SANITIZER) \
		$(PYTHON) -m pytest tests/kernels -m quick $(GPU_TESTS)

gpu-bench:
	$(GPU_BENCH) --suites gpu --dtypes float32 bfloat16 --peers enabled --out results/gpu $(ARGS)

gpu-bench-one:
	$(GPU_BENCH) --suites gpu calls --batch 1 --peers enabled --out results/gpu-one $(ARGS)

# Compiling every workload would take longer than all the rest.
gpu-bench-compile:
	$(GPU_BENCH) --suites gpu --layouts ncdhw --peers compile --out results/gpu-compile \
		--filter "unet-down|resnet-stem|s3d-early|up-2x|pad-causal|avg-down" $(ARGS)

$(VENV)/bin/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/bare.ready: $(VENV)/dev.ready $(VENV)/weights.ready
$(VENV)/bare.ready $(VENV)/weights.ready: $(VENV)/%.ready: requirements/%.txt | $(VENV)/bin/python
	$(RUN) pip install --quiet --no-deps -r $<
	touch $@

$(VENV)/%.ready: requirements/%.txt requirements/demo.txt | $(VENV)/bin/python
	$(RUN) pip install --quiet -r $<
	touch $@

$(CUDA_VENV)/ready: requirements/cuda.txt
$(OLDEST_VENV)/ready: requirements/oldest.txt
$(NEWEST_VENV)/ready: requirements/newest.txt
$(CUDA_VENV)/ready $(OLDEST_VENV)/ready $(NEWEST_VENV)/ready: requirements/other-torches.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --no-compile $(addprefix -r ,$^)
	touch $@
