# C firmware that reads its own counters. BAREBENCH is a checkout of barebench.

BAREBENCH = ../..
BUILD = build
RUST_BUILD = $(BUILD)/rust
RUST_TARGET = thumbv7m-none-eabi
LIBRARY = $(RUST_BUILD)/$(RUST_TARGET)/small/libbarebench_capi.a

CC = arm-none-eabi-gcc
CFLAGS = -mcpu=cortex-m3 -mthumb -O2 -Wall -Wextra -ffreestanding -I$(BAREBENCH)/crates/capi/include
LDFLAGS = -nostdlib -T ../c/firmware.ld -Wl,--gc-sections,-z,noexecstack

$(BUILD)/firmware.elf: main.c ../c/startup.c $(LIBRARY)
	mkdir -p $(BUILD)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -lgcc -o $@

# Cargo knows whether the library is out of date.
$(LIBRARY): always
	cargo build --manifest-path $(BAREBENCH)/Cargo.toml --package barebench-capi --profile small \
	    --target $(RUST_TARGET) --target-dir $(RUST_BUILD)

.PHONY: always
