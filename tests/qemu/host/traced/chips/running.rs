//! Firmware as it is written for a chip: it waits for devices, sets the flash up and times itself.

use super::super::firmware::{figures, row};
use super::{Flashed, said};

#[test]
fn a_wait_for_a_ready_bit_ends_and_is_a_lower_bound() {
    let firmware = Flashed::new("stm32f405", "
        APART void start_clocks(void) { REG(0x40023800) |= 1 << 16; while (!(REG(0x40023800) & 1 << 17)) {} }
        APART uint32_t filter(uint32_t x) { return x + 7; }
        int main(void) { start_clocks(); filter(9); }");
    let ran = firmware.measure(
        "firmware.elf --board stm32f405 --function start_clocks --function filter --guesses",
    );
    let ran = ran
        .exits(0)
        .says("the register at 0x40023800 went from 0x10083 to 0x30083");
    assert_eq!(
        figures(&ran, "filter", "instructions"),
        [1.0, 2.0, 2.0, 2.0]
    );
    for event in ["instructions", "cycles"] {
        assert_eq!(row(&ran, "start_clocks", event)["lower_bound"], true);
        assert_eq!(row(&ran, "filter", event)["lower_bound"], false);
    }
    firmware
        .measure("firmware.elf --board stm32f405 --function start_clocks --limit cycles=1000")
        .exits(1);
}

#[test]
fn a_wait_ends_in_success_and_not_in_an_error() {
    let firmware = Flashed::new(
        "stm32f405",
        "
        enum { EARLY_ERROR = 1, READY = 4, LATE_ERROR = 16 };
        APART int reading_once(void) {
            for (;;) {
                uint32_t status = REG(0x40005400);
                if (status & EARLY_ERROR) return 1;
                if (status & LATE_ERROR) return 2;
                if (status & READY) return 0;
            }
        }
        APART int reading_again(void) {
            while (!(REG(0x40005800) & READY)) {
                if (REG(0x40005800) & EARLY_ERROR) return 1;
                if (REG(0x40005800) & LATE_ERROR) return 2;
            }
            return 0;
        }
        int main(void) { SAY(reading_once(), reading_again()); }",
    );
    assert_eq!(
        said(
            &firmware
                .measure("firmware.elf --board stm32f405 --function main")
                .exits(0)
        ),
        [[0, 0]]
    );
}

#[test]
fn a_wait_ends_where_the_status_and_the_data_are_bytes_of_one_word() {
    let firmware = Flashed::new(
        "stm32f405",
        "
        struct uart { uint8_t status, unused[2], data; };
        APART void send(volatile struct uart *uart, int count) {
            while (count--) { while (!(uart->status & 0x80)) {} uart->data = count; }
        }
        APART void receive(volatile struct uart *uart, int count) {
            while (count--) { while (!(uart->status & 0x20)) {} (void)uart->data; }
        }
        int main(void) { send((void *)0x40004404, 1 << 16); receive((void *)0x40004804, 1 << 16); }",
    );
    firmware
        .measure("firmware.elf --board stm32f405 --function send --function receive --guesses")
        .exits(0)
        .says("the register at 0x40004404 went from 0x0 to 0x80")
        .says("the register at 0x40004804 went from 0x0 to 0x20");
}

#[test]
fn the_cores_timers_count_the_models_cycles() {
    let firmware = Flashed::new(
        "stm32f411",
        r#"
        APART void work(int count) { __asm volatile("1: .rept 97; adds r3, #1; .endr; subs %0, #1; bne 1b" : "+r"(count) :: "r3", "cc"); }
        APART void pause(uint32_t cycles) { uint32_t start = REG(0xe0001004); while (REG(0xe0001004) - start < cycles) {} }
        APART void time(int count) {
            uint32_t cycles = REG(0xe0001004), ticks = REG(0xe000e018);
            work(count);
            uint32_t later_cycles = REG(0xe0001004), later_ticks = REG(0xe000e018);
            SAY(later_cycles - cycles, ticks - later_ticks);
        }
        int main(void) {
            REG(0xe000edfc) |= 1 << 24; REG(0xe0001000) |= 1;
            REG(0xe000e014) = 0xffffff; REG(0xe000e018) = 0; REG(0xe000e010) = 5;
            time(1); time(101); pause(640);
        }"#,
    );
    let ran = firmware
        .measure("firmware.elf --board stm32f411 --function work --function pause")
        .exits(0);
    let [_, least, _, most] = figures(&ran, "work", "cycles");
    // A hundred more rounds, of 97 adds and a loop's few cycles.
    assert!(
        (9_900.0..=10_400.0).contains(&(most - least)),
        "{least} and {most}"
    );
    let said = said(&ran);
    for (long, short) in said[1].iter().zip(&said[0]) {
        assert_eq!(f64::from(long - short), most - least);
    }
    assert!((640.0..670.0).contains(&figures(&ran, "pause", "cycles")[2]));
}

#[test]
fn sleep_lasts_until_the_next_tick() {
    let firmware = Flashed::new(
        "stm32f411",
        r#"
        void on_tick(void) { SAY(REG(0xe0001004)); }
        int main(void) {
            REG(0xe000edfc) |= 1 << 24; REG(0xe0001000) |= 1;
            REG(0xe000e014) = 10000000 - 1; REG(0xe000e018) = 0; REG(0xe000e010) = 7;
            for (int tick = 0; tick < 3; tick++) __asm volatile("wfi");
        }"#,
    );
    let said = said(
        &firmware
            .measure("firmware.elf --board stm32f411 --function on_tick")
            .exits(0),
    );
    assert_eq!(
        [said[1][0] - said[0][0], said[2][0] - said[1][0]],
        [10_000_000; 2]
    );
}

#[test]
fn cycles_follow_the_wait_states_and_the_cache_that_firmware_sets() {
    let firmware = Flashed::new(
        "stm32f405",
        r#"
        #define WIDE(name) APART void name(void) { __asm volatile(".rept 200; add.w r3, #1; .endr" ::: "r3"); }
        WIDE(at_reset) WIDE(waiting) WIDE(cached)
        int main(void) {
            at_reset();
            REG(0x40023c00) = 5; waiting();
            REG(0x40023c00) = 5 | 1 << 9; cached(); cached();
        }"#,
    );
    let ran = firmware.measure(
        "firmware.elf --board stm32f405 --function at_reset --function waiting --function cached",
    ).exits(0);
    let least = |function| figures(&ran, function, "cycles")[1];
    // 50 lines of 16 bytes take 6 cycles each at least, and hold 4 instructions.
    assert!((200.0..210.0).contains(&least("at_reset")));
    assert!((300.0..470.0).contains(&least("waiting")));
    assert_eq!(least("cached"), least("at_reset"));
    assert!(
        row(&ran, "waiting", "cycles")["model"]
            .as_str()
            .unwrap()
            .contains("5 wait states")
    );
}

/// On an STM32F407, 160 loads from a table in flash cost under 20 cycles more than from RAM.
#[test]
fn a_wide_flash_with_no_wait_states_gives_constants_as_quickly_as_ram() {
    let firmware = Flashed::new(
        "stm32f405",
        r#"
        #define LOADS(name) APART __attribute__((aligned(16))) void name(const void *table) { __asm volatile(".rept 160; ldr.w r3, [%0]; .endr" :: "r"(table) : "r3"); }
        LOADS(from_flash) LOADS(from_ram)
        int main(void) { from_flash((void *)0x08000000); from_ram((void *)0x20000000); }"#,
    );
    let ran = firmware
        .measure("firmware.elf --board stm32f405 --function from_flash --function from_ram")
        .exits(0);
    let [flash, ram] =
        ["from_flash", "from_ram"].map(|function| figures(&ran, function, "cycles")[2]);
    assert!((ram..ram + 20.0).contains(&flash), "{flash} and {ram}");
}

#[test]
fn a_skipped_function_and_a_raised_interrupt_lead_to_a_control_loop() {
    let firmware = Flashed::new(
        "stm32f411",
        r#"
        volatile int rounds;
        APART int calibrate(void) { for (;;) {} }
        void on_interrupt(void) { SAY(REG(0xe0001004)); rounds++; }
        int main(void) {
            REG(0xe000edfc) |= 1 << 24; REG(0xe0001000) |= 1;
            ((int (*volatile)(void))calibrate)();
            REG(0xe000e100) = 1 << 18;
            while (rounds < 3) __asm volatile("wfi");
        }"#,
    );
    let measure = |more| {
        firmware.measure(&format!(
            "firmware.elf --board STM32F411CEUx --clock 100MHz --function on_interrupt{more}"
        ))
    };
    measure("").exits(1).says("in calibrate");
    let said = said(&measure(" --skip calibrate --interrupt adc_irqn=50us").exits(0));
    assert_eq!(said[2][0] - said[1][0], 5_000);
    measure(" --interrupt ADC1=50us")
        .exits(2)
        .says("no interrupt of that name");
}

#[test]
fn a_call_that_comes_to_a_skipped_function_is_a_lower_bound() {
    let firmware = Flashed::new(
        "stm32f411",
        "
        APART void send(void) { REG(0x40004404) = 1; }
        APART void report(void) { send(); }
        APART void other(void) {}
        int main(void) { report(); other(); }",
    );
    let ran = firmware
        .measure("firmware.elf --board stm32f411 --skip send --function report --function other")
        .exits(0);
    for event in ["instructions", "cycles"] {
        assert_eq!(row(&ran, "report", event)["lower_bound"], true);
        assert_eq!(row(&ran, "other", event)["lower_bound"], false);
    }
}

#[test]
fn an_rp2040_divides_and_names_the_key_for_its_rom() {
    let firmware = Flashed::new("rp2040", "
        APART void divide(void) { REG(0xd0000068) = -100; REG(0xd000006c) = 7; SAY(REG(0xd0000074), REG(0xd0000070)); }
        APART void later(void) {}
        int main(void) { divide(); SAY(REG(0x14)); later(); }");
    // The image has no loader for the flash, and so its vectors come first.
    std::fs::write(
        firmware.0.dir().join("plain.toml"),
        "extends = 'rp2040'\nmcu.vector-table = 0x10000000",
    )
    .unwrap();
    let ran =
        firmware.measure("firmware.elf --board ./plain.toml --function divide --function later");
    let ran = ran.exits(1).says("mcu.rom-file");
    assert_eq!(said(&ran), [[-2i32 as u32, -14i32 as u32]]);
}
