/* The start of a program on QEMU's virt machines. The host looks for the last line, to know that none is lost. */
void c_main(void);
void put_char(char letter);

void run(void)
{
    c_main();
    for (const char *text = "exit 0\n"; *text; text++)
        put_char(*text);
}
