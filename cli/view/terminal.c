#include "cli/view/terminal.h"

#include <stdarg.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"

#define BAR_WIDTH 30

static bool is_capable(FILE *out)
{
    static int known[STDERR_FILENO + 1]; /* 0 until asked, then 1 for no and 2 for yes */
    int fd = fileno(out);
    if (!known[fd])
        known[fd] = 1 + (isatty(fd) && !string_is(getenv("TERM"), "dumb"));
    return known[fd] == 2;
}

style_t state_style_of(bytes_t state)
{
    return bytes_is(state, "quarantined") ? RED : bytes_is(state, "verified") ? GREEN : PLAIN;
}

void terminal_write(FILE *out, style_t style, bytes_t text)
{
    static const char *const codes[] = {
        [BOLD] = "1", [FAINT] = "2", [GREEN] = "32", [RED] = "31", [YELLOW] = "33"};
    const char *no_colour = getenv("NO_COLOR");
    bool coloured = style != PLAIN && is_capable(out) && !(no_colour && *no_colour);
    CLEANUP(buffer_free) buffer_t safe = {0};
    text_add_printable(&safe, text);
    if (coloured)
        fprintf(out, "\033[%sm%s\033[0m", codes[style], safe.data);
    else
        fputs(safe.data, out);
}

void terminal_print(style_t style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(memory_free) char *text = string_vformat(format, arguments);
    va_end(arguments);
    terminal_write(stdout, style, bytes_of(text));
}

void terminal_indented(const char *indent, style_t style, bytes_t text)
{
    for (bytes_t line; bytes_split(&text, '\n', &line);) {
        fputs(indent, stdout);
        bool ends_in_return = line.size > 0 && line.data[line.size - 1] == '\r';
        terminal_write(stdout, style, bytes_slice(line, 0, line.size - ends_in_return));
        fputc('\n', stdout);
    }
}

void terminal_cell(style_t style, bytes_t text, size_t width, bool pad)
{
    size_t size = 0, characters = 0, before_last = 0;
    for (; size < text.size && text.data[size] != '\n' && characters < width; characters++) {
        before_last = size;
        size += MAX(text_character_size(bytes_slice(text, size, SIZE_MAX)), 1);
    }
    bool cut = width > 0 && size < text.size && text.data[size] != '\n';
    terminal_write(stdout, style, bytes_slice(text, 0, cut ? before_last : size));
    printf("%s%*s", cut ? "…" : "", pad ? (int)(width - characters) : 0, "");
}

size_t terminal_room(size_t used, size_t most)
{
    struct winsize size;
    if (!is_capable(stdout) || ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0 || size.ws_col == 0)
        return most;
    return MIN(size.ws_col - MIN(used, size.ws_col), most);
}

void terminal_note(const char *format, ...)
{
    char text[2 * KIB];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    fflush(stdout);
    terminal_write(stderr, FAINT, bytes_of("reflex: "));
    terminal_write(stderr, PLAIN, bytes_of(text));
    fputc('\n', stderr);
}

void terminal_progress(size_t done, size_t total, int64_t elapsed_ms)
{
    if (!is_capable(stderr))
        return;
    CLEANUP(buffer_free) buffer_t bar = {0};
    for (size_t i = 0; i < BAR_WIDTH; i++)
        buffer_format(&bar, "%s", i < done * BAR_WIDTH / total ? "█" : "░");
    fprintf(stderr, "\r%s %zu/%zu  %" PRId64 " s", bar.data, done, total, elapsed_ms / 1000);
}

void terminal_clear_progress(void)
{
    if (is_capable(stderr))
        fputs("\r\033[K", stderr);
}

bytes_t terminal_short_hash(bytes_t hash)
{
    return text_head(hash, HASH_DIGITS);
}

figure_t figure_of_ms(double ms)
{
    figure_t figure;
    if (ms < 1000)
        snprintf(figure.text, sizeof(figure.text), "%.*f ms", ms < 100 ? 1 : 0, ms);
    else
        snprintf(figure.text, sizeof(figure.text), "%.2f s", ms / 1000);
    return figure;
}

figure_t figure_of_bytes(double bytes)
{
    figure_t figure;
    if (bytes < KIB)
        snprintf(figure.text, sizeof(figure.text), "%.0f B", bytes);
    else if (bytes < MIB)
        snprintf(figure.text, sizeof(figure.text), "%.1f KiB", bytes / KIB);
    else
        snprintf(figure.text, sizeof(figure.text), "%.1f MiB", bytes / MIB);
    return figure;
}
