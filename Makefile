PREFIX ?= /usr/local
MINUTES ?= 20
CARGO_TARGET_DIR ?= target
BUILT := $(CARGO_TARGET_DIR)/$(CARGO_BUILD_TARGET)

DEMO_PACKAGES := gcc libc6-dev libegl1 libegl-mesa0 libgles2 libgl1-mesa-dri \
	libx11-xcb1 libxcursor1 libxi6 libxkbcommon-x11-0

# wgpu takes minutes to compile, so the demo has it only when ARGS names it.
DEMO_WGPU := $(findstring wgpu,$(ARGS))
# The one combination that builds wgpu; lint checks the others. It gets runs of its own, so that
# the C and injected libraries are tested without it.
FEATURES := --features tilescope-demo/wgpu,tilescope/tracing
# BOARD=1 leaves out `tilescope view` and the demo's wgpu renderer.
PROGRAM_FEATURES := $(if $(BOARD),--no-default-features,--features tilescope-demo/wgpu)
FETCHED_ANGLE := $(abspath $(CARGO_TARGET_DIR))/angle
FUZZ_SECONDS ?= 120
# The tests that install Tilescope build it with the same features, so nothing is built twice.
CARGO_TEST := TILESCOPE_TEST_FEATURES="$(FEATURES)" cargo test --locked --workspace $(FEATURES) --no-fail-fast

.PHONY: demo check test angle lint android android-imports cross fuzz bench soak soak-stacks verdicts comparisons libraries build install dist dist-check generated setup rust

demo: rust
	@scripts/install-packages $(DEMO_PACKAGES) $(if $(DEMO_WGPU),mesa-vulkan-drivers)
	cargo run --locked --profile demo -p tilescope-demo --features "$(DEMO_WGPU)" -- \
		--screenshot $(CARGO_TARGET_DIR)/demo.png $(ARGS)

# For use after each edit. It leaves out the tests that install Tilescope or take long.
check: setup
	cargo fmt --all --check
	cargo clippy --locked --workspace $(FEATURES) --all-targets -- -D warnings
	$(CARGO_TEST) --quiet --lib --test modules --test registry --test recording --test hitches \
		--test guest -- --skip hostile_state

test: setup
	$(CARGO_TEST) $(ARGS)

# The table of hostile states on a second GL: ANGLE over SwiftShader.
angle: setup
	$(if $(ANGLE),,scripts/fetch-angle $(FETCHED_ANGLE))
	TILESCOPE_TEST_ANGLE=$(or $(ANGLE),$(FETCHED_ANGLE)/usr/lib/chromium) \
		LD_LIBRARY_PATH=$(FETCHED_ANGLE)/usr/lib/$$(cc -dumpmachine) \
		$(CARGO_TEST) --test guest --test injection -- hostile_state::on_es_3 hostile_states_pass_on_es_3

lint: setup
	cargo fmt --all --check
	target/linters/bin/ruff check --no-cache examples testing/verdicts
	target/linters/bin/ruff format --no-cache --check examples testing/verdicts
	target/linters/bin/mypy --strict --cache-dir target/mypy examples testing/verdicts
	cargo clippy --locked --workspace $(FEATURES) --all-targets -- -D warnings
	cargo clippy --locked -p tilescope-demo -- -D warnings
	for feature in "" compile-out tracing wgpu-30; do \
		cargo clippy --locked -p tilescope --features "$$feature" -- -D warnings || exit; done
	! cargo tree --locked --workspace --edges normal --prefix none | grep '^wgpu'
	! cargo tree --locked -p tilescope-gl --edges normal --prefix none | grep '^egui'
	rustfmt --edition 2024 --check preload/tests/hosts/*.rs
	cargo fmt --manifest-path testing/fuzz/Cargo.toml --check
	cargo clippy --manifest-path testing/fuzz/Cargo.toml --target-dir $(CARGO_TARGET_DIR) \
		--no-default-features -- -D warnings

android: rust
	android/build $(CARGO_TARGET_DIR)/android $(ABIS)

# Links the Android libraries with no NDK, to find imports that Android lacks.
android-imports: rust
	android/stand-in-ndk/check $(ABIS)

cross: rust
	scripts/cross

fuzz: rust
	scripts/fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

bench: setup libraries
	@scripts/install-packages mangohud
	@cargo bench --locked --workspace $(FEATURES) --quiet --no-fail-fast --bench '$(or $(BENCH),*)'

soak: rust
	@scripts/install-packages $(DEMO_PACKAGES)
	@SOAK_MINUTES=$(MINUTES) cargo test --locked --quiet --profile soak -p tilescope --test endurance soak:: -- --nocapture

soak-stacks: setup
	@SOAK_MINUTES=$(MINUTES) $(CARGO_TEST) --quiet --test stacks constant_hitches -- --nocapture

# Scores the verdicts on other people's programs. It needs an otherwise idle machine.
verdicts: setup
	@scripts/install-packages $$(cat testing/verdicts/packages.txt)
	cargo build --locked --release -p tilescope-cli -p tilescope-preload --no-default-features
	python3 testing/verdicts/score.py $(BUILT)/release/tilescope $(CARGO_TARGET_DIR)/verdicts $(ARGS)

# Counts the false alarms and the finds of `tilescope compare`. It needs an otherwise idle machine.
comparisons: setup
	@scripts/install-packages xauth
	cargo build --locked --release -p tilescope-cli -p tilescope-preload --no-default-features
	xvfb-run -a testing/comparisons/trial $(BUILT)/release/tilescope $(CARGO_TARGET_DIR)/comparisons $(ARGS)

# The libraries are built apart, so that the features of the programs do not reach them.
libraries: rust
	cargo build --locked --profile library --config scripts/libraries.toml \
		-p tilescope-capi -p tilescope-preload

build: libraries
	cargo build --locked --release -p tilescope-cli -p tilescope-demo $(PROGRAM_FEATURES)

install: build
	LIBRARIES="$(BUILT)/library" scripts/install "$(BUILT)/release" "$(PREFIX)" "$(DESTDIR)"

dist: rust
	scripts/dist $(ARCHS)

dist-check:
	testing/dist/check $(ARCHS)

generated: rust
	UPDATE_GENERATED=1 $(CARGO_TEST) --lib --test c_library -- the_header_is the_manual_has

setup: rust
	@scripts/install-packages $(DEMO_PACKAGES) $$(cat scripts/packages.txt)
	@for script in scripts/setup.d/*; do [ ! -x "$$script" ] || "$$script" || exit; done

rust:
	@command -v cargo >/dev/null || { echo "Tilescope needs Rust 1.95 or later: see https://rustup.rs" >&2; exit 1; }
