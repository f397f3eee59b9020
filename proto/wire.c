#include "proto/wire.h"

#include <endian.h>

#include "base/text.h"
#include "proto/bounds.h"

/* The layout of each msgpack type whose first byte is 0xc0 or more, indexed from 0xc0.
 * `length_size` is the size of its length field, and `fixed_size` counts the bytes that follow
 * whatever the length is. `values` is how many values each unit of length stands for: 1 for an
 * array, 2 for a map, and 0 if the length is in bytes. */
static const struct {
    uint8_t length_size, fixed_size, values;
} layouts[32] = {
    [0x04] = {1},       [0x05] = {2},       [0x06] = {4},       [0x07] = {1, 1}, [0x08] = {2, 1},
    [0x09] = {4, 1},    [0x0a] = {0, 4},    [0x0b] = {0, 8},    [0x0c] = {0, 1}, [0x0d] = {0, 2},
    [0x0e] = {0, 4},    [0x0f] = {0, 8},    [0x10] = {0, 1},    [0x11] = {0, 2}, [0x12] = {0, 4},
    [0x13] = {0, 8},    [0x14] = {0, 2},    [0x15] = {0, 3},    [0x16] = {0, 5}, [0x17] = {0, 9},
    [0x18] = {0, 17},   [0x19] = {1},       [0x1a] = {2},       [0x1b] = {4},    [0x1c] = {2, 0, 1},
    [0x1d] = {4, 0, 1}, [0x1e] = {2, 0, 2}, [0x1f] = {4, 0, 2},
};

/* Steps over one value and everything inside it. Returns false if the value is cut short, is too
 * deep or has too many values. */
static bool skip_value(bytes_t *rest, int depth, size_t *values)
{
    if (rest->size == 0 || depth > MESSAGE_DEPTH_MAX || ++*values > MESSAGE_VALUES_MAX)
        return false;
    const unsigned char *at = (const unsigned char *)rest->data;
    uint64_t size = 1, inner = 0;
    if (at[0] >= 0x80 && at[0] < 0xa0) {
        inner = (uint64_t)(at[0] & 0x0f) * (at[0] < 0x90 ? 2 : 1);
    } else if (at[0] >= 0xa0 && at[0] < 0xc0) {
        size += at[0] & 0x1f;
    } else if (at[0] >= 0xc0 && at[0] < 0xe0) {
        size_t type = at[0] - 0xc0;
        uint64_t length = 0;
        if (layouts[type].length_size >= rest->size)
            return false;
        for (size_t i = 0; i < layouts[type].length_size; i++)
            length = length << 8 | at[size++];
        inner = length * layouts[type].values;
        size += layouts[type].fixed_size + (layouts[type].values ? 0 : length);
    }
    if (size > rest->size)
        return false;
    *rest = bytes_slice(*rest, size, SIZE_MAX);
    for (uint64_t i = 0; i < inner; i++)
        if (!skip_value(rest, depth + 1, values))
            return false;
    return true;
}

int wire_decode(bytes_t bytes, msgpack_unpacked *out, size_t *ret_values, fault_t *fault)
{
    bytes_t rest = bytes;
    size_t values = 0, offset = 0;
    if (!skip_value(&rest, 0, &values) || rest.size > 0 ||
        msgpack_unpack_next(out, bytes.data, bytes.size, &offset) != MSGPACK_UNPACK_SUCCESS)
        return fault_set(fault, -EINVAL,
                         "a message must be one whole msgpack value, at most %d levels deep and "
                         "with at most %d values in it",
                         MESSAGE_DEPTH_MAX, MESSAGE_VALUES_MAX);
    if (ret_values)
        *ret_values = values;
    return 0;
}

wire_t *wire_get(wire_t *map, const char *key)
{
    if (!map || map->type != MSGPACK_OBJECT_MAP)
        return NULL;
    bytes_t wanted = bytes_of(key);
    for (size_t i = 0; i < map->via.map.size; i++) {
        const msgpack_object_kv *pair = &map->via.map.ptr[i];
        if (bytes_equal(wire_as_bytes(&pair->key), wanted))
            return pair->val.type == MSGPACK_OBJECT_NIL ? NULL : &pair->val;
    }
    return NULL;
}

int64_t wire_as_int(wire_t *value)
{
    if (value && value->type == MSGPACK_OBJECT_POSITIVE_INTEGER)
        return (int64_t)MIN(value->via.u64, (uint64_t)INT64_MAX);
    return value && value->type == MSGPACK_OBJECT_NEGATIVE_INTEGER ? value->via.i64 : 0;
}

double wire_as_real(wire_t *value)
{
    bool real =
        value && (value->type == MSGPACK_OBJECT_FLOAT64 || value->type == MSGPACK_OBJECT_FLOAT32);
    return real ? value->via.f64 : (double)wire_as_int(value);
}

bytes_t wire_as_bytes(wire_t *value)
{
    if (!value || (value->type != MSGPACK_OBJECT_STR && value->type != MSGPACK_OBJECT_BIN))
        return BYTES_NONE;
    return (bytes_t){value->via.str.size ? value->via.str.ptr : "", value->via.str.size};
}

int64_t wire_int(wire_t *map, const char *key)
{
    return wire_as_int(wire_get(map, key));
}

double wire_real(wire_t *map, const char *key)
{
    return wire_as_real(wire_get(map, key));
}

bool wire_bool(wire_t *map, const char *key)
{
    wire_t *value = wire_get(map, key);
    return value && value->type == MSGPACK_OBJECT_BOOLEAN && value->via.boolean;
}

bytes_t wire_bytes(wire_t *map, const char *key)
{
    return wire_as_bytes(wire_get(map, key));
}

size_t wire_count(wire_t *map, const char *key)
{
    wire_t *array = wire_get(map, key);
    return array && array->type == MSGPACK_OBJECT_ARRAY ? array->via.array.size : 0;
}

wire_t *wire_item(wire_t *map, const char *key, size_t index)
{
    wire_t *array = wire_get(map, key);
    bool present = array && array->type == MSGPACK_OBJECT_ARRAY && index < array->via.array.size;
    return present ? &array->via.array.ptr[index] : NULL;
}

wire_t *wire_end(wire_t *map, const char *key)
{
    wire_t *first = wire_item(map, key, 0);
    return first ? first + wire_count(map, key) : NULL;
}

void packer_free(packer_t *self)
{
    buffer_free(&self->buffer);
    self->depth = 0;
}

static int append(void *buffer, const char *data, size_t size)
{
    buffer_append(buffer, data, size);
    return 0;
}

/* Writes the key, counts the item, and returns what writes its value. */
static msgpack_packer begin_item(packer_t *self, const char *key)
{
    msgpack_packer packer;
    msgpack_packer_init(&packer, &self->buffer, append);
    if (self->depth > 0)
        self->open[self->depth - 1].count++;
    if (key)
        msgpack_pack_str_with_body(&packer, key, strlen(key));
    return packer;
}

/* A container is always written in the form with a 32-bit count, so that pack_end() can fill the
 * count in. */
static void begin_container(packer_t *self, const char *key, unsigned char type)
{
    assert(self->depth < ARRAY_LEN(self->open));
    begin_item(self, key);
    buffer_append(&self->buffer, (unsigned char[5]){type}, 5);
    self->open[self->depth].offset = self->buffer.size - sizeof(uint32_t);
    self->open[self->depth++].count = 0;
}

void pack_map(packer_t *self, const char *key)
{
    begin_container(self, key, 0xdf);
}

void pack_array(packer_t *self, const char *key)
{
    begin_container(self, key, 0xdd);
}

void pack_end(packer_t *self)
{
    uint32_t count = htobe32(packer_count(self));
    memcpy(self->buffer.data + self->open[--self->depth].offset, &count, sizeof(count));
}

void pack_nil(packer_t *self, const char *key)
{
    msgpack_packer packer = begin_item(self, key);
    msgpack_pack_nil(&packer);
}

void pack_bool(packer_t *self, const char *key, bool value)
{
    msgpack_packer packer = begin_item(self, key);
    (value ? msgpack_pack_true : msgpack_pack_false)(&packer);
}

void pack_int(packer_t *self, const char *key, int64_t value)
{
    msgpack_packer packer = begin_item(self, key);
    msgpack_pack_int64(&packer, value);
}

void pack_real(packer_t *self, const char *key, double value)
{
    msgpack_packer packer = begin_item(self, key);
    msgpack_pack_double(&packer, value);
}

void pack_text(packer_t *self, const char *key, bytes_t value)
{
    CLEANUP(buffer_free) buffer_t clean = {0};
    if (!text_is_clean(value)) {
        text_add_clean(&clean, value);
        value = buffer_bytes(&clean);
    }
    msgpack_packer packer = begin_item(self, key);
    if (value.data)
        msgpack_pack_str_with_body(&packer, value.data, value.size);
    else
        msgpack_pack_nil(&packer);
}

void pack_string(packer_t *self, const char *key, const char *value)
{
    pack_text(self, key, bytes_of(value));
}

void pack_strings(packer_t *self, const char *key, char *const *values, size_t count)
{
    pack_array(self, key);
    for (size_t i = 0; i < count; i++)
        pack_string(self, NULL, values[i]);
    pack_end(self);
}

void pack_binary(packer_t *self, const char *key, bytes_t value)
{
    msgpack_packer packer = begin_item(self, key);
    if (value.data)
        msgpack_pack_bin_with_body(&packer, value.data, value.size);
    else
        msgpack_pack_nil(&packer);
}

void pack_encoded(packer_t *self, const char *key, bytes_t value)
{
    begin_item(self, key);
    buffer_add(&self->buffer, value);
}

void pack_value(packer_t *self, const char *key, wire_t *value)
{
    msgpack_packer packer = begin_item(self, key);
    msgpack_pack_object(&packer, value ? *value : (msgpack_object){MSGPACK_OBJECT_NIL});
}

packer_t packer_copy(const packer_t *self)
{
    packer_t copy = *self;
    copy.buffer = (buffer_t){0};
    buffer_set(&copy.buffer, buffer_bytes(&self->buffer));
    return copy;
}

size_t packer_count(const packer_t *self)
{
    assert(self->depth > 0);
    return self->open[self->depth - 1].count;
}

bytes_t packer_bytes(const packer_t *self)
{
    assert(self->depth == 0);
    return buffer_bytes(&self->buffer);
}
