#include "cli/view/table.h"

#include "base/text.h"
#include "cli/view/json.h"
#include "cli/view/terminal.h"

#define COLUMN_WIDTH_MAX 48
#define LAST_WIDTH_MAX 200

static wire_t *value_at(rows_t table, size_t row, size_t column)
{
    CLEANUP(memory_free) char *key = bytes_string(table.columns[column]);
    return wire_get(table.rows[row], key);
}

static bool is_number(wire_t *value)
{
    return value && !wire_as_bytes(value).data && value->type != MSGPACK_OBJECT_ARRAY;
}

/* Sets `out` to the value as text, with its control characters escaped. Null gives empty text. */
static void format(wire_t *value, buffer_t *out)
{
    buffer_set(out, bytes_of(""));
    if (is_number(value)) {
        json_add_wire(out, value);
    } else if (value && value->type == MSGPACK_OBJECT_ARRAY) {
        for (size_t i = 0; i < value->via.array.size; i++) {
            buffer_add(out, bytes_of(i ? "," : ""));
            text_add_printable(out, wire_as_bytes(&value->via.array.ptr[i]));
        }
    } else if (value) {
        text_add_printable(out, wire_as_bytes(value));
    }
}

static size_t characters(bytes_t text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += (text.data[i] & 0xc0) != 0x80;
    return count;
}

typedef struct {
    size_t width;
    bool has_numbers;
} column_t;

static void print_cell(const column_t *column, style_t style, bytes_t text, bool is_last)
{
    if (column->has_numbers)
        terminal_print(style, "%*.*s", (int)column->width, BYTES_FORMAT(text));
    else
        terminal_cell(style, text, column->width, !is_last);
    fputs(is_last ? "\n" : "  ", stdout);
}

void table_print(rows_t table)
{
    CLEANUP(memory_free) column_t *columns = memory_new(table.width, sizeof(*columns));
    CLEANUP(buffer_free) buffer_t text = {0};
    for (size_t x = 0; x < table.width; x++) {
        bool is_last = x + 1 == table.width;
        columns[x].width = table.columns[x].size;
        for (size_t y = 0; y < table.height; y++) {
            format(value_at(table, y, x), &text);
            columns[x].has_numbers |= is_number(value_at(table, y, x));
            columns[x].width =
                MAX(columns[x].width, MIN(characters(buffer_bytes(&text)),
                                          is_last ? LAST_WIDTH_MAX : COLUMN_WIDTH_MAX));
        }
        print_cell(&columns[x], FAINT, table.columns[x], is_last);
    }
    for (size_t y = 0; y < table.height; y++) {
        for (size_t x = 0; x < table.width; x++) {
            format(value_at(table, y, x), &text);
            print_cell(&columns[x], x ? PLAIN : BOLD, bytes_of(text.size ? text.data : "-"),
                       x + 1 == table.width);
        }
    }
}

static void print_field(const char *text, bool is_text, bool is_last)
{
    char first = text[strspn(text, " ")];
    bool is_quoted = strpbrk(text, ",;\"\t\r\n");
    fputs(is_quoted ? "\"" : "", stdout);
    fputs(is_text && first && strchr("=+-@\t\r", first) ? "'" : "", stdout);
    for (; *text; text++)
        printf(*text == '"' ? "\"%c" : "%c", *text);
    printf("%s%s", is_quoted ? "\"" : "", is_last ? "\r\n" : ",");
}

void table_print_csv(rows_t table)
{
    CLEANUP(buffer_free) buffer_t text = {0};
    for (size_t x = 0; x < table.width; x++) {
        buffer_set(&text, table.columns[x]);
        print_field(text.data, true, x + 1 == table.width);
    }
    for (size_t y = 0; y < table.height; y++) {
        for (size_t x = 0; x < table.width; x++) {
            format(value_at(table, y, x), &text);
            print_field(text.data, !is_number(value_at(table, y, x)), x + 1 == table.width);
        }
    }
}
