#include "worker/secrets/mask.h"

#include "base/arena.h"
#include "base/json_bytes.h"
#include "base/settings.h"
#include "base/text.h"
#include "worker/secrets/forms.h"

/* This is less than a line of base64 or of `xxd -p`. */
#define LONG_PIECE_BYTES 48
/* Every piece has at least this many bytes, which are looked up as one number. */
#define HEAD_BYTES sizeof(uint64_t)
#define FILTER_BITS 23
#define UNDECIDED SIZE_MAX

_Static_assert(SECRET_BYTES_MIN >= HEAD_BYTES, "the shortest secret must fill a head");

/* Stretches of the forms. */
typedef struct {
    bytes_t *items;
    size_t count;
} pieces_t;

struct mask {
    arena_t arena;
    pieces_t forms;               /* Each is whole, and they are not sorted. */
    pieces_t pieces, long_pieces; /* Each list has every stretch of its length, and is sorted. */
    /* It has a bit for the hash of each piece's head, which spares most places a search. */
    uint8_t filter[(1 << FILTER_BITS) / 8];
};

static uint32_t hash_head(const char *at)
{
    uint64_t head;
    memcpy(&head, at, sizeof(head));
    return (head * 0x9e3779b97f4a7c15) >> (64 - FILTER_BITS);
}

static bool may_begin_piece(const mask_t *self, const char *at)
{
    uint32_t hash = hash_head(at);
    return self->filter[hash / 8] >> hash % 8 & 1;
}

static void append(pieces_t *pieces, bytes_t piece)
{
    pieces->items = memory_grow(pieces->items, pieces->count, sizeof(bytes_t));
    pieces->items[pieces->count++] = piece;
}

static void add_pieces(mask_t *self, pieces_t *pieces, bytes_t form, size_t piece_bytes)
{
    piece_bytes = MIN(piece_bytes, form.size);
    for (size_t at = 0; piece_bytes >= HEAD_BYTES && at + piece_bytes <= form.size; at++) {
        bytes_t piece = {form.data + at, piece_bytes};
        if (text_trim(piece).size == 0) /* Indentation gives nothing away, and is everywhere. */
            continue;
        append(pieces, piece);
        uint32_t hash = hash_head(piece.data);
        self->filter[hash / 8] |= 1 << hash % 8;
    }
}

static bytes_t keep(mask_t *self, bytes_t form)
{
    return (bytes_t){arena_keep(&self->arena, bytes_string(form), free), form.size};
}

static void add_form(void *context, bytes_t form)
{
    mask_t *self = context;
    for (size_t i = 0; i < self->forms.count; i++)
        if (bytes_equal(form, self->forms.items[i]))
            return;
    form = keep(self, form);
    append(&self->forms, form);
    add_pieces(self, &self->pieces, form, MASK_PIECE_BYTES);
    add_pieces(self, &self->long_pieces, form, LONG_PIECE_BYTES);
}

/* A program may print each line of a secret after a prefix, which leaves no piece of a short line.
 */
static void add_short_lines(mask_t *self, bytes_t secret)
{
    for (bytes_t line; bytes_split(&secret, '\n', &line);)
        if (text_trim(line).size < MASK_PIECE_BYTES)
            add_pieces(self, &self->pieces, keep(self, text_trim(line)), MASK_PIECE_BYTES);
}

static int compare_pieces(const void *first, const void *second)
{
    const bytes_t *a = first, *b = second;
    int order = memcmp(a->data, b->data, MIN(a->size, b->size));
    return order ? order : (a->size > b->size) - (a->size < b->size);
}

static void sort_and_drop_repeats(pieces_t *pieces)
{
    if (pieces->count == 0)
        return;
    qsort(pieces->items, pieces->count, sizeof(bytes_t), compare_pieces);
    size_t kept = 1;
    for (size_t i = 1; i < pieces->count; i++)
        if (!bytes_equal(pieces->items[i], pieces->items[kept - 1]))
            pieces->items[kept++] = pieces->items[i];
    pieces->count = kept;
}

mask_t *mask_new(bytes_t secrets)
{
    if (!secrets.data)
        return NULL;
    mask_t *self = memory_new(1, sizeof(*self));
    json_auto_t *values = json_loadb(secrets.data, secrets.size, 0, NULL);
    const char *name;
    const json_t *value;
    json_object_foreach (values, name, value) {
        forms_each(bytes_of_json(value), add_form, self);
        add_short_lines(self, bytes_of_json(value));
    }
    sort_and_drop_repeats(&self->pieces);
    sort_and_drop_repeats(&self->long_pieces);
    return self;
}

void mask_destroy(mask_t **self_p)
{
    if (!*self_p)
        return;
    arena_free(&(*self_p)->arena);
    free((*self_p)->forms.items);
    free((*self_p)->pieces.items);
    free((*self_p)->long_pieces.items);
    memory_free(self_p);
}

/* Returns the size of the longest piece that `text` begins with, or 0. If more text may follow, and
 * could complete a piece, it returns UNDECIDED. */
static size_t match(const mask_t *self, const pieces_t *pieces, bytes_t text, bool may_go_on)
{
    if (text.size >= HEAD_BYTES && !may_begin_piece(self, text.data))
        return 0;
    size_t head = MIN(text.size, HEAD_BYTES), low = 0, longest = 0;
    for (size_t high = pieces->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (memcmp(pieces->items[middle].data, text.data, head) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < pieces->count && memcmp(pieces->items[low].data, text.data, head) == 0; low++) {
        bytes_t piece = pieces->items[low];
        if (memcmp(piece.data, text.data, MIN(piece.size, text.size)) != 0)
            continue;
        if (piece.size <= text.size)
            longest = MAX(longest, piece.size);
        else if (may_go_on)
            return UNDECIDED;
    }
    return longest;
}

/* Passes on the held bytes, up to the first that is undecided. */
static bytes_t pass_held(mask_stream_t *self, bool may_go_on)
{
    bytes_t held = buffer_bytes(&self->held);
    char *out = buffer_reserve(&self->out, held.size + strlen(MASK_MARK)), *end = out;
    size_t at = 0;
    for (; at < held.size; at++) {
        bytes_t rest = {held.data + at, held.size - at};
        size_t size = match(self->mask, &self->mask->pieces, rest, may_go_on);
        if (size == UNDECIDED)
            break;
        self->hidden = MAX(self->hidden, size);
        /* A piece is longer than its mark, so the marks fit in what was reserved. */
        if (self->hidden == 0)
            *end++ = held.data[at];
        else if (!self->is_hiding)
            end = stpcpy(end, MASK_MARK);
        self->is_hiding = self->hidden > 0;
        self->hidden -= self->is_hiding;
    }
    buffer_drop_front(&self->held, at);
    return (bytes_t){out, end - out};
}

bytes_t mask_stream_add(mask_stream_t *self, bytes_t data)
{
    if (!self->mask)
        return data;
    buffer_add(&self->held, data);
    return pass_held(self, true);
}

bytes_t mask_stream_end(mask_stream_t *self)
{
    return self->mask ? pass_held(self, false) : BYTES_NONE;
}

void mask_stream_free(mask_stream_t *self)
{
    buffer_free(&self->held);
    buffer_free(&self->out);
}

/* A piece may begin or end inside a character, so what is left of text is made clean again. */
void mask_text(const mask_t *self, buffer_t *text)
{
    if (!self || text->size == 0)
        return;
    CLEANUP(mask_stream_free) mask_stream_t stream = {self};
    buffer_add(&stream.held, buffer_bytes(text));
    bytes_t masked = mask_stream_end(&stream);
    if (masked.size == text->size)
        return;
    buffer_resize(text, 0);
    for (size_t size; masked.size > 0; masked = bytes_slice(masked, MAX(size, 1), SIZE_MAX))
        buffer_append(text, masked.data, size = text_character_size(masked));
}

/* `quoted` is one JSON string. One that Jansson cannot decode, as for a lone surrogate, is masked
 * as it was written, since its escapes are among the forms. */
static void add_masked_string(const mask_t *self, bytes_t quoted, buffer_t *out)
{
    bytes_t written = bytes_slice(quoted, 1, quoted.size - 2);
    json_auto_t *decoded =
        memchr(quoted.data, '\\', quoted.size)
            ? json_loadb(quoted.data, quoted.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL)
            : NULL;
    bytes_t plain = decoded ? bytes_of_json(decoded) : written;
    CLEANUP(buffer_free) buffer_t text = {0};
    buffer_add(&text, plain);
    mask_text(self, &text);
    if (text.size == plain.size)
        buffer_add(out, quoted);
    else
        text_add_json(out, buffer_bytes(&text));
}

/* `text` is what stands between two strings. */
static void add_masked_numbers(const mask_t *self, bytes_t text, buffer_t *out)
{
    static const char of_numbers[] = "0123456789+-.eE";
    for (size_t size; text.size > 0; text = bytes_slice(text, MAX(size, 1), SIZE_MAX)) {
        for (size = 0; size < text.size && text.data[size] && strchr(of_numbers, text.data[size]);)
            size++;
        bool is_secret = false;
        for (size_t at = 0; at + HEAD_BYTES <= size && !is_secret; at++)
            is_secret = match(self, &self->pieces, (bytes_t){text.data + at, size - at}, false);
        buffer_add(out,
                   is_secret ? bytes_of("\"" MASK_MARK "\"") : bytes_slice(text, 0, MAX(size, 1)));
    }
}

void mask_json(const mask_t *self, buffer_t *json)
{
    if (!self || json->size == 0)
        return;
    buffer_t out = {0};
    const char *at = json->data, *end = at + json->size;
    for (const char *open; (open = memchr(at, '"', end - at));) {
        add_masked_numbers(self, (bytes_t){at, open - at}, &out);
        at = open + 1;
        while (at < end && *at != '"')
            at += *at == '\\' && at + 1 < end ? 2 : 1;
        if (at == end) /* The text is not JSON, and its unfinished string is dropped. */
            break;
        at++;
        add_masked_string(self, (bytes_t){open, at - open}, &out);
    }
    add_masked_numbers(self, (bytes_t){at, end - at}, &out);
    buffer_free(json);
    *json = out;
}

bool mask_finds_secret(const mask_t *self, bytes_t bytes)
{
    for (size_t at = 0; self && at < bytes.size; at++)
        if (match(self, &self->long_pieces, (bytes_t){bytes.data + at, bytes.size - at}, false))
            return true;
    return false;
}

void mask_overwrite(const mask_t *self, buffer_t *content)
{
    for (size_t at = 0, hidden_until = 0; self && at < content->size; at++) {
        bytes_t rest = {content->data + at, content->size - at};
        size_t size = match(self, &self->pieces, rest, false);
        hidden_until = MAX(hidden_until, at + size);
        if (at < hidden_until)
            content->data[at] = '*';
    }
}
