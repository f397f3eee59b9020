#include "cli/commands/resident/displays.h"

#include <sodium.h>

#include "base/file.h"
#include "base/json_scan.h"
#include "cli/view/json.h"
#include "cli/view/terminal.h"

/* A bundle's image is the first of these that it has. */
static const struct {
    const char *media_type, *extension;
    bool is_base64;
} image_types[] = {
    {"image/png", "png", true},
    {"image/jpeg", "jpg", true},
    {"image/svg+xml", "svg", false},
};

typedef struct {
    json_scan_t displays;
    bytes_t result;
} bundles_t;

static bundles_t bundles_of(bytes_t results)
{
    return (bundles_t){{json_scan_member(results, "displays"), JSON_DEPTH_CEILING},
                       json_scan_member(results, "result")};
}

/* Gives the displays in order, and then the result. */
static bool next_bundle(bundles_t *self, bytes_t *ret_bundle)
{
    bytes_t shown;
    if (!self->displays.text.data || !json_scan_next(&self->displays, NULL, &shown)) {
        shown = self->result;
        *self = (bundles_t){0};
    }
    *ret_bundle = json_scan_member(shown, "data");
    return shown.data;
}

void displays_print(bytes_t results)
{
    CLEANUP(buffer_free) buffer_t text = {0};
    bundles_t bundles = bundles_of(results);
    for (bytes_t bundle; next_bundle(&bundles, &bundle);)
        terminal_indented("", PLAIN, json_member_text(bundle, "text/plain", &text));
}

static int decode(buffer_t *image, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t decoded = {0};
    size_t size;
    if (sodium_base642bin((unsigned char *)buffer_reserve(&decoded, image->size + 1), image->size,
                          image->data, image->size, NULL, &size, NULL,
                          sodium_base64_VARIANT_ORIGINAL) != 0)
        return fault_set(fault, -EINVAL, "the code has displayed an image that is not in base64");
    buffer_set(image, (bytes_t){decoded.data, size});
    return 0;
}

/* Tries the numbers after `*number`, and leaves that at the one it has taken. */
static int save(bytes_t image, const char *folder, const char *extension, int *number,
                fault_t *fault)
{
    for (;;) {
        CLEANUP(memory_free)
        char *path = string_format("%s/image-%d.%s", folder, ++*number, extension);
        int r = file_write(AT_FDCWD, path, O_CREAT | O_EXCL, image, fault);
        if (r == 0)
            terminal_note("saved %s", path);
        if (r != -EEXIST)
            return r;
    }
}

int displays_save_images(bytes_t results, const char *folder, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t image = {0};
    bundles_t bundles = bundles_of(results);
    int number = 0;
    for (bytes_t bundle; next_bundle(&bundles, &bundle);) {
        size_t i = 0;
        while (i < ARRAY_LEN(image_types) &&
               !json_member_text(bundle, image_types[i].media_type, &image).data)
            i++;
        if (i == ARRAY_LEN(image_types))
            continue;
        if (!folder) {
            terminal_note("the code has shown an image; --images DIR saves those");
            return 0;
        }
        if ((image_types[i].is_base64 && decode(&image, fault) < 0) ||
            save(buffer_bytes(&image), folder, image_types[i].extension, &number, fault) < 0)
            return fault_code(fault);
    }
    return 0;
}
