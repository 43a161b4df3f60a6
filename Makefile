# Every target sets up what it needs, in .venv and build/.

PYTHON ?= python3
VENV := $(CURDIR)/.venv
BIN := $(VENV)/bin
BUILD := build/dev
ASAN := build/asan
TSAN := build/tsan
FUZZ := $(ASAN)
WINDOWS := $(CURDIR)/build/windows
TOOLS := $(CURDIR)/build/tools
ONNXRUNTIME := $(CURDIR)/build/onnxruntime
ENGINES := $(CURDIR)/build/engines
SANITIZE_CXX ?= clang++-19
# Unoptimised code builds three times as fast. For a long run of `make fuzz`, -O1 is better.
SANITIZE_FLAGS ?= -O0
# Some tests fill a GPU's memory, so there they run one at a time.
TEST_PROCESSES ?= $(if $(filter gpu%,$(CUKILN_DEVICE))$(wildcard /dev/nvidiactl),0,2)
PYCUDA_VERSION := 2026.1
PYCUDA := build/pycuda-$(PYCUDA_VERSION)
export PATH := $(BIN):$(PATH)
# With it, each test's process would compile PyTorch's sources again.
unexport PYTHONDONTWRITEBYTECODE
# ccache keys objects by relative paths, so that test_install.py's build of a copy finds them.
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_ABSSTDERR := 1
# A miss would otherwise run the preprocessor twice.
export CCACHE_DEPEND := 1
# Without this it would cache nothing that uses a precompiled header.
export CCACHE_SLOPPINESS := pch_defines,time_macros

# Builds that are started together take turns in the one build folder.
CMAKE := flock $(BUILD) $(BIN)/cmake
PACKAGES = $(shell $(BIN)/python -c "import sysconfig; print(sysconfig.get_path('platlib'))")
CPP_FILES = $(shell find include src bindings plugins examples tests benchmarks python \
              -name '*.[ch]pp' -o -name '*.cu' -o -name '*.cuh')
# The linter reads the bindings under the limited API, even if the build's Python is too old for it.
LIMITED_API = $(shell test -d $(TOOLS)/include/python3.13 && echo \
  --extra-arg-before=-isystem$(TOOLS)/include/python3.13 --extra-arg=-DPy_LIMITED_API=0x030C0000)
# See cmake/precompile.cmake.
PRECOMPILED := $(addprefix --extra-arg=,-fmodules -fno-implicit-module-maps \
  -fmodules-validate-system-headers -fmodule-map-file=$(CURDIR)/$(BUILD)/precompiled.modulemap \
  -fmodules-cache-path=$(CURDIR)/$(BUILD)/lint-modules)
WINDOWS_PACKAGES := $(WINDOWS)/python/Lib/site-packages
WINDOWS_TESTS ?= tests/python/differential/test_forms.py::test_forms \
  $(patsubst %,tests/python/test_%.py,launch values modules streams graphs)
PYTHON_VERSION = $(shell $(BIN)/python -c "import sysconfig; print(sysconfig.get_python_version())")
NEEDS_ONNXRUNTIME = examples/run_onnx.cpp $(wildcard tests/cpp/onnxruntime/*.cpp)
UNLINTED = $(WINDOWS_FILES) plugins/tensorrt/% tests/cpp/tensorrt/% \
  $(if $(wildcard $(ONNXRUNTIME)/include),,$(NEEDS_ONNXRUNTIME))
WINDOWS_FILES = $(wildcard src/support/windows/*.cpp tests/cpp/windows/*.cpp)

.PHONY: build setup demo test test-pycuda test-windows test-windows-python lint-windows \
        build-sanitized sanitize bench soak fuzz lint format clean

build: $(VENV)/installed.stamp
	$(CMAKE) --build $(BUILD) --target _core
	@$(CMAKE) --install $(BUILD) --component python --prefix $(PACKAGES) >/dev/null

# After this, `make lint` and `make test` can run at the same time.
setup: build $(VENV)/test.stamp $(VENV)/lint.stamp $(BUILD)/develop.stamp $(TOOLS)/installed.stamp \
       $(ENGINES)/installed.stamp

demo: build
	$(BIN)/cukiln demo

test: build $(VENV)/test.stamp $(BUILD)/develop.stamp $(TOOLS)/installed.stamp $(ENGINES)/installed.stamp
	$(CMAKE) --build $(BUILD)
	CUKILN_CUDA_ROOT=$(PACKAGES)/nvidia/cu13 $(BIN)/ctest --test-dir $(BUILD) --output-on-failure
	$(BIN)/pytest --numprocesses $(TEST_PROCESSES) --ignore tests/python/engines
	$(ENGINES)/bin/python -m pytest --numprocesses $(TEST_PROCESSES) tests/python/engines

build-sanitized: $(ASAN)/configured.stamp $(TSAN)/configured.stamp
	flock $(ASAN) $(BIN)/cmake --build $(ASAN) --parallel $$(nproc) --target all fuzzer -- --quiet
	flock $(TSAN) $(BIN)/cmake --build $(TSAN) --parallel $$(nproc) -- --quiet

sanitize: export CUKILN_DEVICE := cpu
sanitize: export CUKILN_CUDA_ROOT = $(PACKAGES)/nvidia/cu13
sanitize: export ASAN_OPTIONS := detect_leaks=1:check_initialization_order=1
sanitize: export LSAN_OPTIONS := suppressions=$(CURDIR)/tests/cpp/leaks.supp:print_suppressions=0
sanitize: export UBSAN_OPTIONS := print_stacktrace=1
sanitize: export TSAN_OPTIONS := halt_on_error=1
sanitize: build-sanitized
	$(BIN)/ctest --test-dir $(ASAN) --output-on-failure --parallel 2
	$(BIN)/ctest --test-dir $(TSAN) --output-on-failure --parallel 2

test-pycuda: build $(VENV)/test.stamp $(PYCUDA)/fetched.stamp
	$(BIN)/python tests/pycuda_suite.py $(PYCUDA)

# Wine names files in the locale's encoding.
test-windows test-windows-python: export LC_ALL := C.UTF-8
test-windows test-windows-python: export WINEPREFIX := $(WINDOWS)/wine
test-windows test-windows-python: export WINEDEBUG := -all
test-windows test-windows-python: export WINEDLLOVERRIDES := winedbg.exe=d
test-windows: export CUKILN_TEST_WHEELS := Z:$(WINDOWS)/wheels
test-windows: export CUKILN_CUDA_ROOT := Z:$(WINDOWS)/wheels/13/nvidia/cu13
test-windows: $(WINDOWS)/configured.stamp
	$(BIN)/cmake --build $(WINDOWS) --parallel $$(nproc) \
	  --target layer_tests api_tests fault_tests windows_tests saxpy tune
	$(BIN)/ctest --test-dir $(WINDOWS) --output-on-failure

# The host's Python finds nanobind, and the bindings are compiled against Windows' own.
test-windows-python: $(WINDOWS)/configured.stamp $(WINDOWS)/python/installed.stamp
	$(BIN)/cmake -B $(WINDOWS) -D CUKILN_PYTHON=ON -D Python_EXECUTABLE=$(BIN)/python \
	  -D nanobind_DIR=$(PACKAGES)/nanobind/cmake -D Python_INCLUDE_DIR=$(WINDOWS)/python/include \
	  -D Python_LIBRARY=$(WINDOWS)/python/libs/python$(subst .,,$(PYTHON_VERSION)).lib
	$(BIN)/cmake --build $(WINDOWS) --parallel $$(nproc) --target _core
	cp -r python/cukiln $(WINDOWS_PACKAGES)
	$(BIN)/cmake --install $(WINDOWS) --component python --prefix $(WINDOWS_PACKAGES) >/dev/null
	@# Under Wine, Python cannot start with its output going to a file.
	bash -o pipefail -c 'wine $(WINDOWS)/python/python.exe -m pytest -p no:cacheprovider \
	  $(WINDOWS_TESTS) </dev/null 2>&1 | cat'

lint-windows: $(WINDOWS)/configured.stamp $(VENV)/lint.stamp
	@printf '%s\n' $(WINDOWS_FILES) | xargs -P $$(nproc) -n 1 clang-tidy -p $(WINDOWS) --quiet \
	  --removed-arg=-fno-keep-inline-dllexport

bench: build $(BUILD)/develop.stamp
	$(CMAKE) --build $(BUILD) --target bare
	$(BIN)/python benchmarks/bench.py --native $(BUILD)/benchmarks/libbare.so

# glibc counts the freed blocks that it keeps for each thread as in use, so it is told to keep none.
soak: build $(BUILD)/develop.stamp
	$(CMAKE) --build $(BUILD) --target soak
	CUKILN_CUDA_ROOT=$(PACKAGES)/nvidia/cu13 GLIBC_TUNABLES=glibc.malloc.tcache_count=0 \
	  $(BUILD)/benchmarks/soak/soak $(SOAK_OPTIONS)

fuzz: build $(VENV)/test.stamp $(ASAN)/configured.stamp
	$(BIN)/cmake --build $(FUZZ) --target fuzzer
	$(BIN)/python tests/python/fuzz.py $(FUZZ)/tests/fuzz $(FUZZ_OPTIONS)

lint: build $(VENV)/lint.stamp $(BUILD)/develop.stamp $(TOOLS)/installed.stamp
	@$(BIN)/clang-format --dry-run --Werror $(CPP_FILES)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	@printf '%s\n' $(filter-out $(UNLINTED),$(filter %.cpp,$(CPP_FILES))) | \
	  xargs -P $$(nproc) -n 1 clang-tidy -p $(BUILD) --quiet $(LIMITED_API) $(PRECOMPILED)
	@PATH="$(TOOLS)/bin:$$PATH"; command -v actionlint >/dev/null || { \
	  echo "The workflows are unchecked. Install actionlint, or micromamba to have it fetched."; \
	  exit 1; }; actionlint .github/workflows/*.yml

format: $(VENV)/lint.stamp
	@$(BIN)/clang-format -i $(CPP_FILES)
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

clean:
	rm -rf build $(VENV)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/build.stamp $(VENV)/test.stamp $(VENV)/lint.stamp: $(VENV)/%.stamp: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet 'pip>=25.1'
	$(BIN)/python -m pip install --quiet --group $*
	@touch $@

$(VENV)/installed.stamp: $(VENV)/build.stamp $(if $(wildcard $(BUILD)/build.ninja),,FORCE)
	@echo "Building cukiln. The first time takes a few minutes."
	@mkdir -p $(BUILD)
	flock $(BUILD) $(BIN)/pip install --quiet --no-build-isolation --editable . -C build-dir=$(BUILD) \
	  -C build.targets=_core -C cmake.define.CMAKE_EXPORT_COMPILE_COMMANDS=ON \
	  -C cmake.define.CMAKE_CXX_COMPILER_LAUNCHER=$(shell command -v ccache)
	@touch $@

$(BUILD)/develop.stamp: $(VENV)/installed.stamp $(ONNXRUNTIME)/installed.stamp
	$(CMAKE) -B $(BUILD) -D CUKILN_DEVELOP=ON -D CMAKE_INCLUDE_PATH=$(PACKAGES)/nvidia/cu13/include \
	  -D CUKILN_ONNXRUNTIME=$(ONNXRUNTIME)
	@touch $@

$(ASAN)/configured.stamp: SANITIZER := address
$(TSAN)/configured.stamp: SANITIZER := thread
$(ASAN)/configured.stamp $(TSAN)/configured.stamp: | $(VENV)/installed.stamp
	$(BIN)/cmake -B $(@D) -G Ninja -D CUKILN_SANITIZE=$(SANITIZER) -D CUKILN_DEVELOP=ON \
	  -D CMAKE_CXX_COMPILER=$(SANITIZE_CXX) -D CMAKE_BUILD_TYPE=Debug \
	  -D CMAKE_CXX_FLAGS_DEBUG="$(SANITIZE_FLAGS)" -D CMAKE_INCLUDE_PATH=$(PACKAGES)/nvidia/cu13/include
	@touch $@

# PyTorch pins NVIDIA's wheels, so the engines have an environment of their own, which also sees
# .venv. uv installs their 5 GB several times as fast as pip.
$(ENGINES)/installed.stamp: $(VENV)/test.stamp
	$(BIN)/python -m venv --without-pip $(@D)
	$(BIN)/uv pip install --quiet --system-certs --no-cache --python $(@D)/bin/python --group engines
	echo "import site; site.addsitedir('$(PACKAGES)')" > $(@D)/lib/python$(PYTHON_VERSION)/site-packages/venv.pth
	@touch $@

# For checking workflows and wheels. Without micromamba, whatever is on PATH serves.
$(TOOLS)/installed.stamp:
	@if command -v micromamba >/dev/null; then \
	  micromamba create --quiet --yes --prefix $(@D) --override-channels --channel conda-forge \
	    actionlint patchelf python=3.13 && touch $@; \
	fi

# ONNX Runtime's headers are not on PyPI. Without micromamba, the checks against them are left out.
$(ONNXRUNTIME)/installed.stamp:
	@if command -v micromamba >/dev/null; then \
	  micromamba create --quiet --yes --prefix $(@D) --override-channels --channel conda-forge \
	    'onnxruntime-cpp=1.24.2=*cpu' && touch $@; \
	fi

$(WINDOWS)/configured.stamp: | $(VENV)/build.stamp
	@command -v x86_64-w64-mingw32-g++-posix >/dev/null && command -v wine >/dev/null && \
	  test -d /usr/src/googletest || { echo "This needs: apt-get install --no-install-recommends" \
	  "g++-mingw-w64-x86-64-posix wine wine64 googletest" >&2; exit 1; }
	$(BIN)/pip install --quiet --upgrade --no-compile --platform win_amd64 --only-binary :all: \
	  --target $(WINDOWS)/wheels/13 'nvidia-curand==10.4.*' \
	  $(patsubst %,'nvidia-%==13.*',cuda-nvrtc cuda-runtime cuda-crt cuda-cccl nvjitlink nvvm)
	$(BIN)/pip install --quiet --upgrade --no-compile --platform win_amd64 --only-binary :all: \
	  --target $(WINDOWS)/wheels/12 $(patsubst %,nvidia-cuda-%-cu12,nvrtc runtime nvcc cccl)
	$(BIN)/cmake -B $(WINDOWS) -G Ninja --toolchain cmake/mingw.cmake -Wno-deprecated \
	  -D CUKILN_DEVELOP=ON -D CMAKE_INCLUDE_PATH=$(WINDOWS)/wheels/13/nvidia/cu13/include \
	  -D FETCHCONTENT_SOURCE_DIR_GTEST=/usr/src/googletest -D BUILD_GMOCK=OFF -D INSTALL_GTEST=OFF \
	  -D CMAKE_EXPORT_COMPILE_COMMANDS=ON -D CMAKE_CXX_COMPILER_LAUNCHER=$(shell command -v ccache)
	@touch $@

# NumPy 2 and Python's _wmi module call functions that Wine 8 lacks.
$(WINDOWS)/python/installed.stamp: | $(WINDOWS)/configured.stamp
	micromamba create --quiet --yes --prefix $(@D) --platform win-64 --override-channels \
	  --channel conda-forge python=$(PYTHON_VERSION)
	$(BIN)/pip install --quiet --no-warn-conflicts --no-compile --platform win_amd64 \
	  --only-binary :all: --target $(WINDOWS_PACKAGES) \
	  'numpy<2' colorama hypothesis ml_dtypes pytest pytest-timeout rich
	rm -f $(@D)/DLLs/_wmi.pyd
	cp -rl $(WINDOWS)/wheels/13/. $(WINDOWS_PACKAGES)
	@touch $@

# pip reads the package's metadata, and compiles nothing. Only its tests are unpacked.
$(PYCUDA)/fetched.stamp: | $(VENV)/test.stamp
	$(BIN)/pip download --quiet --no-deps --no-binary pycuda --dest $(@D) pycuda==$(PYCUDA_VERSION)
	tar --extract --file $(@D)/pycuda-$(PYCUDA_VERSION).tar.gz --directory $(@D) \
	  --strip-components 2 --wildcards '*/test/test_*.py'
	$(BIN)/pip install --quiet --upgrade --target $(@D)/packages pytools
	@touch $@

FORCE:
