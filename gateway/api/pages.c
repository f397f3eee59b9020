/* The step that serves the dashboard's files, which are compiled into the program. They hold
 * none of the fleet's data, so they need no token. */
#include <microhttpd.h>

#include "base/embedded.h"
#include "gateway/api/endpoints.h"

extern const embedded_t dashboard_files[];

static const char *media_type_of(const char *path)
{
    static const char *const types[][2] = {
        {".html", "text/html; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".svg", "image/svg+xml"},
    };
    for (size_t i = 0; i < ARRAY_LEN(types); i++)
        if (string_is(strrchr(path, '.'), types[i][0]))
            return types[i][1];
    return "text/plain";
}

int page_serve(exchange_t *self)
{
    bytes_t path = wire_bytes(self->arguments, "path");
    for (const embedded_t *file = dashboard_files; file->path; file++) {
        if (bytes_is(path.data ? path : bytes_of("index.html"), file->path)) {
            buffer_add(&self->out, bytes_of(file->text));
            self->media_type = media_type_of(file->path);
            return exchange_answer(self, MHD_HTTP_OK);
        }
    }
    return fault_set(&self->fault, -ENOENT, "the dashboard has no such file");
}
