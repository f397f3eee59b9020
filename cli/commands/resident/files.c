/* The `box file` commands. A file of any size goes to or from a box in pieces (proto/pieces.h), a
 * request for each. */
#include <libgen.h>

#include "base/file.h"
#include "cli/command.h"
#include "cli/commands/resident/request.h"
#include "cli/view/logs.h"
#include "proto/pieces.h"

static const char *argument(const invocation_t *invocation, size_t place)
{
    return place < invocation->argument_count ? invocation->arguments[place] : NULL;
}

/* Copies `in` to `path` in the box. If `path` is NULL, the file goes to `filename` in the box's
 * home. */
static int upload(invocation_t *invocation, FILE *in, const char *path, const char *filename)
{
    pieces_t pieces = {bytes_of(invocation->arguments[0]), bytes_of(path)};
    CLEANUP(memory_free) char *data = memory_new(PIECE_BYTES_MAX, 1);
    for (;;) {
        CLEANUP(request_free) resident_request_t request = {invocation, OP_box_upload};
        size_t size = fread(data, 1, PIECE_BYTES_MAX, in);
        if (ferror(in))
            return fault_errno(&invocation->fault, "cannot read %s",
                               filename ? filename : "the input");
        pieces_pack_upload(&pieces, (bytes_t){data, size}, &request.arguments);
        pack_string(&request.arguments, "filename", filename);
        pack_bool(&request.arguments, "is_last", feof(in));
        if ((feof(in) ? request_finish : request_finish_quietly)(&request) < 0)
            return fault_code(&invocation->fault);
        CLEANUP(buffer_free) buffer_t text = {0};
        if (feof(in) && !invocation->json)
            terminal_indented("", PLAIN,
                              json_member_text(buffer_bytes(&request.json), "path", &text));
        if (feof(in))
            return STATUS_OK;
    }
}

static void close_file(FILE **file)
{
    if (*file && *file != stdin && *file != stdout)
        fclose(*file);
}

static int command_box_file_write(invocation_t *invocation)
{
    char *text = (char *)argument(invocation, 2);
    CLEANUP(close_file) FILE *in = text ? fmemopen(text, strlen(text), "r") : stdin;
    return upload(invocation, in, invocation->arguments[1], NULL);
}

COMMAND(box_file_write) = {
    .name = "box file write",
    .arguments = "ID PATH [TEXT]",
    .summary = "Write a file, from TEXT or standard input",
    .help = "  reflex box file write $box notes.txt 'first line'\n",
    .position = 590,
    .run = command_box_file_write,
};

static int command_box_file_upload(invocation_t *invocation)
{
    const char *name = invocation->arguments[1];
    CLEANUP(close_file) FILE *in = fopen(name, "re");
    if (!in)
        return fault_errno(&invocation->fault, "cannot read %s", name);
    return upload(invocation, in, argument(invocation, 2), name);
}

COMMAND(box_file_upload) = {
    .name = "box file upload",
    .arguments = "ID FILE [PATH]",
    .summary = "Copy a file into a box",
    .help = "  reflex box file upload $box data.csv work/\n",
    .position = 630,
    .run = command_box_file_upload,
};

static int open_download(const char *name, bool replaces, FILE **ret_file, fault_t *fault)
{
    *ret_file = fopen(name, replaces ? "we" : "wxe");
    if (!*ret_file && errno == EEXIST)
        return fault_set(fault, -EEXIST, "%s exists; to replace it, give its path as FILE", name);
    return *ret_file ? 0 : fault_errno(fault, "cannot write %s", name);
}

/* Copies a file of the box to the file `name`, or to standard output if that is NULL. The file is
 * opened only once the first piece has come. */
static int download(invocation_t *invocation, const char *name, bool replaces, pieces_t *pieces)
{
    CLEANUP(close_file) FILE *out = name ? NULL : stdout;
    *pieces = (pieces_t){bytes_of(invocation->arguments[0]), bytes_of(invocation->arguments[1])};
    for (int more = true; more;) {
        CLEANUP(request_free) resident_request_t request = {0};
        CLEANUP(buffer_free) buffer_t piece = {0};
        pieces_pack_download(pieces, &request.arguments);
        if (invocation_call(invocation, OP_box_download, &request.arguments, &request.reply) < 0 ||
            (more = pieces_take(pieces, message_body(request.reply), &piece, &invocation->fault)) <
                0)
            return fault_code(&invocation->fault);
        if (name && !out && open_download(name, replaces, &out, &invocation->fault) < 0)
            return fault_code(&invocation->fault);
        logs_write(out, buffer_bytes(&piece));
        if (fflush(out) != 0 || ferror(out))
            return fault_errno(&invocation->fault, "cannot write %s", name ? name : "the output");
    }
    return STATUS_OK;
}

static int command_box_file_download(invocation_t *invocation)
{
    CLEANUP(memory_free) char *path = string_format("%s", invocation->arguments[1]);
    const char *given = argument(invocation, 2), *own = basename(path);
    CLEANUP(fd_close) int folder = given ? open(given, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    CLEANUP(memory_free)
    char *name = string_format("%s%s%s", given ? given : own, folder >= 0 ? "/" : "",
                               folder >= 0 ? own : "");
    pieces_t pieces;
    /* Only a file that the user has named itself may be replaced. */
    if (download(invocation, name, given && folder < 0, &pieces) < 0)
        return fault_code(&invocation->fault);
    CLEANUP(buffer_free) buffer_t line = {0};
    buffer_format(&line, "{\"size\":%" PRId64, pieces.size);
    json_add_text(&line, "path", bytes_of(name));
    buffer_format(&line, "}");
    if (invocation->json)
        json_print(&line);
    else
        terminal_print(PLAIN, "%s\n", name);
    return STATUS_OK;
}

COMMAND(box_file_download) = {
    .name = "box file download",
    .arguments = "ID PATH [FILE]",
    .summary = "Copy a file out of a box",
    .help = "  reflex box file download $box work/plot.png\n",
    .position = 640,
    .run = command_box_file_download,
};

static int ask_about_path(resident_request_t *request, invocation_t *invocation, op_t op)
{
    if (request_begin(request, invocation, op) < 0)
        return fault_code(&invocation->fault);
    pack_string(&request->arguments, "path",
                argument(invocation, 1) ? argument(invocation, 1) : ".");
    return (op == OP_box_read ? request_finish : request_finish_quietly)(request);
}

static int command_box_file_read(invocation_t *invocation)
{
    CLEANUP(request_free) resident_request_t request = {0};
    return invocation->json ? ask_about_path(&request, invocation, OP_box_read)
                            : download(invocation, NULL, false, &(pieces_t){0});
}

COMMAND(box_file_read) = {
    .name = "box file read",
    .arguments = "ID PATH",
    .summary = "Print a file of a box",
    .help = "  reflex box file read $box notes.txt\n",
    .position = 580,
    .run = command_box_file_read,
};

static int command_box_file_list(invocation_t *invocation)
{
    CLEANUP(request_free) resident_request_t request = {0};
    CLEANUP(buffer_free) buffer_t text = {0};
    if (ask_about_path(&request, invocation, OP_box_files) < 0)
        return fault_code(&invocation->fault);
    json_scan_t scan = {json_scan_member(buffer_bytes(&request.json), "files"), JSON_DEPTH_CEILING};
    for (bytes_t entry; scan.text.data && json_scan_next(&scan, NULL, &entry); putchar('\n')) {
        if (invocation->json) {
            json_write(entry);
            continue;
        }
        terminal_cell(FAINT, json_member_text(entry, "mode", &text), 11, true);
        terminal_print(PLAIN, "%12.*s  ", BYTES_FORMAT(json_scan_member(entry, "size")));
        terminal_cell(FAINT, json_member_text(entry, "modified_at", &text), 22, true);
        terminal_write(stdout, PLAIN, json_member_text(entry, "name", &text));
    }
    return STATUS_OK;
}

COMMAND(box_file_list) = {
    .name = "box file list",
    .arguments = "ID [PATH]",
    .summary = "List a folder of a box",
    .help = "  reflex box file list $box /tmp\n",
    .position = 600,
    .run = command_box_file_list,
};

static int command_box_file_delete(invocation_t *invocation)
{
    return resident_ask(invocation, OP_box_delete, "path", "message");
}

COMMAND(box_file_delete) = {
    .name = "box file delete",
    .arguments = "ID PATH",
    .summary = "Remove a file, or a folder and all in it",
    .help = "  reflex box file delete $box work\n",
    .position = 610,
    .run = command_box_file_delete,
};

static int command_box_file_mkdir(invocation_t *invocation)
{
    return resident_ask(invocation, OP_box_mkdir, "path", "path");
}

COMMAND(box_file_mkdir) = {
    .name = "box file mkdir",
    .arguments = "ID PATH",
    .summary = "Make a folder, and those above it",
    .help = "  reflex box file mkdir $box work/data\n",
    .position = 620,
    .run = command_box_file_mkdir,
};
