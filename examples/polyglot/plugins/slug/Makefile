# `planbox plugin build` sets WIT, WORLD and OUT.

# Debian's wasi-libc. With wasi-sdk, set this to its share/wasi-sysroot.
WASI_SYSROOT ?= /usr

$(OUT): slug.c
	wit-bindgen c $(WIT) --world $(WORLD) --rename-world plugin --out-dir .sdk/c
	clang --target=wasm32-wasi --sysroot=$(WASI_SYSROOT) -mexec-model=reactor -Os -s -I .sdk/c \
		slug.c .sdk/c/plugin.c .sdk/c/*.o -o .sdk/core.wasm
	jco new .sdk/core.wasm --wasi-reactor --output $(OUT)
