#include "store/rows.h"

#include <endian.h>
#include <math.h>

#include "base/text.h"

/* An array begins with five 32-bit words: dimensions, flags, item type, length and lower bound. */
#define ARRAY_LENGTH_OFFSET 12
#define ARRAY_HEADER_BYTES 20

static void put_word(buffer_t *out, size_t offset, uint32_t word)
{
    word = htobe32(word);
    memcpy(out->data + offset, &word, sizeof(word));
}

typedef union {
    int64_t bits;
    double real;
} float8_t;

value_t value_real(double real)
{
    return isnan(real) ? VALUE_NULL : value_number((float8_t){.real = real}.bits);
}

bool value_encode(value_t value, buffer_t *out)
{
    uint64_t number = htobe64(value.number);
    if (value.type == VALUE_NUMBER)
        buffer_append(out, &number, sizeof(number));
    else if (value.type == VALUE_TEXT)
        text_add_clean(out, value.bytes);
    else
        buffer_add(out, value.bytes);
    return value.type == VALUE_NUMBER || value.bytes.data;
}

void array_init(array_t *self, Oid item_type)
{
    uint32_t header[] = {htobe32(1), 0, htobe32(item_type), 0, htobe32(1)};
    buffer_append(&self->encoded, header, sizeof(header));
}

void array_add(array_t *self, value_t value)
{
    size_t size_offset = self->encoded.size;
    buffer_append(&self->encoded, &(uint32_t){0}, sizeof(uint32_t));
    bool present = value_encode(value, &self->encoded);
    put_word(&self->encoded, size_offset,
             present ? self->encoded.size - size_offset - sizeof(uint32_t) : UINT32_MAX);
    put_word(&self->encoded, ARRAY_LENGTH_OFFSET, ++self->count);
}

void table_add_row(table_t *self, const value_t *values, size_t count)
{
    assert(count == self->width);
    for (size_t i = 0; i < count; i++)
        array_add(self->columns[i], values[i]);
}

bool row_exists(row_t row)
{
    return row.index < PQntuples(row.result);
}

size_t rows_count(row_t first)
{
    return PQntuples(first.result);
}

bytes_t row_cell(row_t row, int column)
{
    if (PQgetisnull(row.result, row.index, column))
        return BYTES_NONE;
    return (bytes_t){PQgetvalue(row.result, row.index, column),
                     PQgetlength(row.result, row.index, column)};
}

bytes_t row_bytes(row_t row, const char *column)
{
    if (!row_exists(row))
        return BYTES_NONE;
    int index = PQfnumber(row.result, column);
    assert(index >= 0);
    return row_cell(row, index);
}

void row_set(row_t row, const char *column, bytes_t cell)
{
    int is_set = PQsetvalue((PGresult *)row.result, row.index, PQfnumber(row.result, column),
                            (char *)cell.data, cell.data ? (int)cell.size : -1);
    assert(is_set);
}

int64_t cell_number(bytes_t cell)
{
    uint64_t number = cell.size > 0 && (cell.data[0] & 0x80) ? UINT64_MAX : 0;
    for (size_t i = 0; i < cell.size; i++)
        number = number << 8 | (unsigned char)cell.data[i];
    return (int64_t)number;
}

int64_t row_number(row_t row, const char *column)
{
    return cell_number(row_bytes(row, column));
}

double cell_real(bytes_t cell)
{
    return cell.data ? (float8_t){cell_number(cell)}.real : NAN;
}

double row_real(row_t row, const char *column)
{
    return cell_real(row_bytes(row, column));
}

bool cell_next_item(bytes_t array, size_t *offset, bytes_t *ret_item)
{
    *offset = MAX(*offset, ARRAY_HEADER_BYTES);
    if (*offset >= array.size)
        return false;
    int64_t size = cell_number(bytes_slice(array, *offset, sizeof(uint32_t)));
    *offset += sizeof(uint32_t);
    *ret_item = size < 0 ? BYTES_NONE : bytes_slice(array, *offset, size);
    *offset += ret_item->size;
    return true;
}
