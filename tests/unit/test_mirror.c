/* These tests use the real git, on a remote that is a path in a temporary folder. The other kinds
 * of remote are in tests/system/test_remotes.py. */
#include <signal.h>
#include <sys/wait.h>

#include "base/arena.h"
#include "base/file.h"
#include "scheduler/landing/mirror.h"
#include "unit.h"

#define LINES "1\n2\n3\n4\n5\n6\n7\n8\n9\n"
#define FIRST_CHANGED "100644 18 lines\0X\n2\n3\n4\n5\n6\n7\n8\n9\n"
#define LAST_CHANGED \
    "100644 18 lines\0" \
    "1\n2\n3\n4\n5\n6\n7\n8\nY\n"
/* The hook notes its pid, and then waits for as long as the test lasts. */
#define STALLING_HOOK "echo $$ >../stalled.new; mv ../stalled.new ../stalled; exec sleep 600"

#define expect_ok(call) \
    do { \
        if ((call) < 0) \
            fail_msg("%s: %s", #call, fault.message); \
    } while (0)
#define expect_text(got, want) expect_bytes("text", bytes_of(got), bytes_of(want))

/* The test's folder is the current one. It has `remote`, and `clone` in which people work. */
static char top[PATH_MAX];
static arena_t arena;
static mirror_options_t options;
static mirror_t *mirror;
static object_id_t tip;
static fault_t fault;

/* Runs a script, which must succeed, and returns its output without the last newline. */
PRINTF(1) static const char *shell(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(memory_free) char *script = string_vformat(format, arguments);
    va_end(arguments);
    buffer_t out = {0};
    FILE *pipe = popen(arena_format(&arena, "set -e; %s", script), "re"); // NOLINT(cert-env33-c)
    assert_non_null(pipe);
    buffer_set(&out, bytes_of(""));
    fd_read_all(fileno(pipe), MIB, &out);
    buffer_trim_newlines(&out);
    const char *text = arena_keep_buffer(&arena, &out).data;
    expect(script, pclose(pipe) == 0);
    return text;
}

static void push_from_outside(const char *script)
{
    shell("cd clone; %s; git add -A; git commit -qm 'From outside'; git push -q ../remote trunk",
          script);
}

static void set_hook(const char *name, const char *script)
{
    const char *text = arena_format(&arena, "#!/bin/sh\n%s\n", script);
    shell("mkdir -p remote/hooks");
    expect_ok(
        file_replace(arena_format(&arena, "remote/hooks/%s", name), 0755, bytes_of(text), &fault));
}

static void make_remote(const char *hash_name)
{
    shell("rm -rf remote clone; options='-q --template= -b trunk --object-format=%s';"
          "git init $options --bare remote; git init $options clone",
          hash_name);
    push_from_outside("printf '" LINES "' >lines; mkdir folder; echo a >folder/a; echo b >file");
}

static void reopen(void)
{
    mirror_close(&mirror);
    expect_ok(mirror_open(&options, &mirror, &fault));
}

static void fetch(void)
{
    expect_ok(mirror_fetch(mirror, &tip, &fault));
}

static int set_up(void **state)
{
    (void)state;
    strcpy(top, "/tmp/reflex-mirror-XXXXXX");
    if (!mkdtemp(top) || chdir(top) < 0)
        return -1;
    options = (mirror_options_t){"mirrors", 7, arena_format(&arena, "%s/remote", top),
                                 .timeout_ms = 60000, .repo_mb = 1};
    make_remote("sha1");
    reopen();
    fetch();
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    mirror_close(&mirror);
    arena_free(&arena);
    file_remove_all(top);
    return chdir("/");
}

static object_id_t change_of(bytes_t exported)
{
    object_id_t change;
    expect_ok(mirror_make_change(mirror, tip.text, exported, &change, &fault));
    return change;
}

static object_id_t candidate_of(object_id_t change, object_id_t onto)
{
    CLEANUP(pick_free) pick_t pick = {0};
    expect_ok(mirror_pick(mirror, change.text, onto.text, &pick, &fault));
    assert_int_equal(pick.outcome, PICK_MERGED);
    commit_spec_t spec = {pick.tree.text,   onto.text,  {"a <bot>\n", "a@b"},
                          {"Fleet", "f@b"}, 1700000000, BYTES("Subject\0\n\nBody")};
    object_id_t commit;
    expect_ok(mirror_commit(mirror, &spec, &commit, &fault));
    return commit;
}

static void land(object_id_t commit)
{
    if (mirror_push(mirror, tip.text, commit.text, &fault) != PUSH_DONE)
        fail_msg("%s", fault.message);
    fetch();
    expect_text(tip.text, commit.text);
}

static int count_chunk(void *count, bytes_t chunk, fault_t *unused)
{
    (void)chunk, (void)unused;
    ++*(int *)count;
    return 0;
}

static int pack(object_id_t commit, bytes_t stored, bytes_t *ret_tarball)
{
    int count = 0;
    buffer_t tarball = {0};
    int r = mirror_pack(mirror, commit.text, stored, &(chunk_store_t){count_chunk, NULL, &count},
                        &tarball, &fault);
    *ret_tarball = arena_keep_buffer(&arena, &tarball);
    return r < 0 ? r : count;
}

TEST(test_every_kind_of_change_lands_with_either_hash)
{
    static const char *const hash_names[] = {"sha1", "sha256"};
    for (EACH_ROW(hash_name, hash_names)) {
        make_remote(*hash_name);
        fetch();
        expect_text(mirror_branch(mirror), "trunk");
        object_id_t base = tip, commit = candidate_of(change_of(BYTES("0 0 file\0"
                                                                      "0 0 folder/a\0"
                                                                      "100755 3 file/now\0\0\1\2"
                                                                      "120000 5 folder\0lines"
                                                                      "100644 0 -\"odd\" \\\né\0")),
                                                      tip);
        land(commit);
        expect_text(shell("git -C remote ls-tree -r --format='%%(objectmode) %%(objectsize) "
                          "%%(path)' trunk"),
                    "100644 0 \"-\\\"odd\\\" \\\\\\n\\303\\251\"\n100755 3 file/now\n"
                    "120000 5 folder\n100644 18 lines");
        expect_text(
            shell("git -C remote fsck --strict; git -C remote log -1 --format='%%an|%%at|%%b'"),
            "a bot|1700000000|Body");

        CLEANUP(buffer_free) buffer_t diff = {0};
        bytes_t tarball;
        expect_ok(mirror_diff(mirror, base.text, commit.text, &diff, &fault));
        expect_ok(file_replace("patch", 0600, buffer_bytes(&diff), &fault));
        expect_text(shell("cd clone; git apply --cached ../patch; git write-tree"),
                    shell("git -C remote rev-parse trunk^{tree}"));
        expect_ok(pack(commit, BYTES_NONE, &tarball));
    }
}

TEST(test_a_change_is_merged_three_ways)
{
    object_id_t first = change_of(BYTES(FIRST_CHANGED)), last = change_of(BYTES(LAST_CHANGED));
    object_id_t rival = change_of(BYTES("100644 2 lines\0Z\n")), revert;
    object_id_t in_the_way = change_of(BYTES("100644 0 moved/a\0"));
    push_from_outside("git mv lines moved; echo '* merge=union' >.gitattributes");
    fetch();
    object_id_t ahead = candidate_of(first, tip);
    land(candidate_of(last, ahead));
    expect_text(shell("git -C remote show trunk:moved | tr -d '\\n'"), "X2345678Y");

    const struct {
        const char *name;
        object_id_t change;
        int outcome;
        bytes_t paths;
    } rows[] = {
        {"the same again", first, PICK_EMPTY},
        {"the same lines", rival, PICK_CONFLICTS, RAW("moved\0")},
        {"a folder for a file", in_the_way, PICK_CONFLICTS, RAW("moved\0")},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(pick_free) pick_t pick = {0};
        expect_ok(mirror_pick(mirror, row->change.text, tip.text, &pick, &fault));
        expect_int(row->name, pick.outcome, row->outcome);
        expect_bytes(row->name, buffer_bytes(&pick.paths), row->paths);
    }
    expect_ok(mirror_make_revert(mirror, ahead.text, &revert, &fault));
    land(candidate_of(revert, tip));
    expect_text(shell("git -C remote show trunk:moved | tr -d '\\n'"), "12345678Y");
}

/* Each character stands for a line. */
static const char *lines_of(const char *letters)
{
    const char *lines = "";
    for (; *letters; letters++)
        lines = arena_format(&arena, "%s%c\n", lines, *letters);
    return lines;
}

static void push_letters(const char *path, const char *letters)
{
    push_from_outside(
        arena_format(&arena, "rm -f text moved; printf '%s' >%s", lines_of(letters), path));
    fetch();
}

TEST(test_a_change_is_never_merged_into_a_copy_of_its_place)
{
    static const struct {
        const char *name, *base, *changed, *newer, *path;
        const char *merged; /* It is NULL if the place is in doubt. */
    } rows[] = {
        {"a copy before an edited original", "A123x456", "A123y456", "B123x456CA123z456", "text"},
        {"a copy before the original", "123x456E", "123y456E", "123x456C123x456E", "text"},
        {"a renamed file", "123x456Eabcdefghij", "123y456Eabcdefghij", "123x456C123z456Eabcdefghij",
         "moved"},
        {"a removal", "123x456E", "123456E", "123x456C123zw456E", "text"},
        {"an insertion", "aA123456E", "aA123y456E", "123456CaA123z456E", "text"},
        {"the top of the file", "x456E", "y456E", "x456Cz456E", "text"},
        {"a copy that is told apart", "A123x456B", "A123y456B", "A123x456BC123x456D", "text",
         "A123y456BC123x456D"},
        {"an old copy", "A123x456B123x456CD", "A123x456B123y456CD", "Z123x456B123x456CE", "text",
         "Z123x456B123y456CE"},
        {"an edit nearby", "A123x456", "A123y456", "A1Z3x456", "text", "A1Z3y456"},
        {"an addition at the end", "A123B123", "A123B123C123", "Z123B123", "text", "Z123B123C123"},
    };
    for (EACH_ROW(row, rows)) {
        push_letters("text", row->base);
        const char *changed = lines_of(row->changed);
        buffer_t exported = {0};
        buffer_format(&exported, "100644 %zu text%c%s", strlen(changed), '\0', changed);
        object_id_t change = change_of(arena_keep_buffer(&arena, &exported));
        push_letters(row->path, row->newer);
        CLEANUP(pick_free) pick_t pick = {0};
        expect_ok(mirror_pick(mirror, change.text, tip.text, &pick, &fault));
        expect_int(row->name, pick.outcome, row->merged ? PICK_MERGED : PICK_AMBIGUOUS);
        if (!row->merged) {
            expect_text(pick.paths.data, row->path);
            continue;
        }
        land(candidate_of(change, tip));
        expect_text(shell("cd clone; git pull -q ../remote trunk; tr -d '\\n' <text"), row->merged);
    }
}

TEST(test_files_that_cannot_be_committed_are_refused)
{
    shell("cd clone; git update-index --add --cacheinfo 160000,%s,module; mkdir module", tip.text);
    push_from_outside("true");
    fetch();
    static const struct {
        bytes_t exported;
        const char *mention;
    } rows[] = {
        {RAW("100755 0 .git/hooks/pre-push\0"), ".git/hooks/pre-push"},
        {RAW("100644 0 a/.GIT/config\0"), "a/.GIT/config"},
        {RAW("100644 0 git~1/config\0"), "git~1/config"},
        {RAW("100644 0 .g\xe2\x80\x8cit/config\0"), "it/config"},
        {RAW("120000 1 .gitmodules\0x"), ".gitmodules"},
        {RAW("100644 0 module/new\0"), "submodule module"},
        {RAW("0 0 module\0"), "submodule module"},
        {RAW("100644 0 folder\0"), "folder/a, which it does not delete"},
        {RAW("100644 0 file/a\0"), "file, which it does not delete"},
        {RAW("100644 0 ../a\0"), "out of the tree"},
    };
    object_id_t change;
    for (EACH_ROW(row, rows)) {
        expect_int(row->mention,
                   mirror_make_change(mirror, tip.text, row->exported, &change, &fault), -EBADMSG);
        expect_mention(row->mention, fault.message, row->mention);
    }
    land(candidate_of(change_of(BYTES(FIRST_CHANGED)), tip));
    expect_text(shell("git -C remote ls-tree --format='%%(objectmode)' trunk module"), "160000");
}

TEST(test_history_is_read)
{
    const char *unknown = "0123456789012345678901234567890123456789";
    object_id_t first = tip, change;
    push_from_outside("git checkout -qb side; git commit -qm Side --allow-empty; git checkout -q "
                      "trunk; git merge -q --no-ff side; echo >new");
    fetch();
    assert_int_equal(mirror_is_ancestor(mirror, first.text, tip.text, &fault), 1);
    assert_int_equal(mirror_is_ancestor(mirror, tip.text, first.text, &fault), 0);
    assert_int_equal(mirror_is_ancestor(mirror, unknown, tip.text, &fault), 0);
    assert_int_equal(mirror_has_commit(mirror, unknown, &fault), 0);
    assert_int_equal(mirror_has_commit(mirror, "--help", &fault), 0);
    assert_int_equal(mirror_make_change(mirror, unknown, BYTES(""), &change, &fault), -ENOENT);
    assert_int_equal(mirror_has_commit(mirror, first.text, &fault), 1);

    CLEANUP(memory_free) object_id_t *commits = NULL;
    CLEANUP(buffer_free) buffer_t author = {0};
    CLEANUP(buffer_free) buffer_t subject = {0};
    size_t count;
    expect_ok(mirror_list_commits(mirror, first.text, tip.text, &commits, &count, &fault));
    assert_int_equal(count, 2);
    expect_text(commits[0].text, shell("git -C remote rev-parse trunk^"));
    expect_ok(mirror_describe(mirror, commits[1].text, &author, &subject, &fault));
    expect_text(author.data, "A Person");
    expect_text(subject.data, "From outside");
}

TEST(test_any_mirror_makes_the_same_candidate_and_tarball)
{
    shell("git -C remote tag -a -m One v1 trunk; git -C remote tag gone trunk");
    fetch();
    candidate_of(change_of(BYTES(LAST_CHANGED)), tip);
    shell("git -C remote tag -d gone");
    fetch();
    object_id_t commit = candidate_of(change_of(BYTES(FIRST_CHANGED)), tip);
    bytes_t tarball, again;
    assert_true(pack(commit, BYTES_NONE, &tarball) > 0);

    CLEANUP(mirror_close) mirror_t *locked = mirror;
    expect_ok(mirror_open(&options, &mirror, &fault));
    fetch();
    assert_int_equal(mirror_has_commit(mirror, commit.text, &fault), 0);
    expect_text(candidate_of(change_of(BYTES(FIRST_CHANGED)), tip).text, commit.text);
    assert_int_equal(pack(commit, tarball, &again), 0);
    assert_true(bytes_equal(tarball, again));

    shell("git -C remote tag v2 trunk");
    fetch();
    assert_true(pack(commit, tarball, &again) > 0);
}

TEST(test_a_tree_that_cannot_be_packed_says_why)
{
    bytes_t tarball;
    push_from_outside("head -c 2000000 /dev/zero >large");
    fetch();
    assert_int_equal(pack(tip, BYTES_NONE, &tarball), -EFBIG);
    expect_mention("large", fault.message, "REFLEX_REPO_MB");
    push_from_outside("git rm -qr .");
    fetch();
    assert_int_equal(pack(tip, BYTES_NONE, &tarball), -ENODATA);
}

TEST(test_a_push_tells_its_outcomes_apart)
{
    object_id_t old = tip, commit = candidate_of(change_of(BYTES(FIRST_CHANGED)), tip);
    set_hook("pre-receive", "printf 'Ask for \\033[1ma review\\n' >&2; exit 1");
    assert_int_equal(mirror_push(mirror, tip.text, commit.text, &fault), PUSH_REFUSED);
    expect_mention("refused", fault.message, "Ask for \\x1b[1ma review");

    shell("cd clone; git commit -qm Rival --allow-empty; rm ../remote/hooks/pre-receive;"
          "git push -q ../remote trunk:rival");
    set_hook("update", "git update-ref refs/heads/trunk rival");
    assert_int_equal(mirror_push(mirror, tip.text, commit.text, &fault), PUSH_BRANCH_MOVED);
    shell("rm remote/hooks/update");
    assert_int_equal(mirror_push(mirror, tip.text, commit.text, &fault), PUSH_BRANCH_MOVED);
    fetch();
    assert_int_equal(mirror_push(mirror, tip.text, commit.text, &fault), PUSH_REFUSED);
    expect_text(shell("git -C remote log -1 --format=%%s"), "Rival");

    /* The branch has gone back, so a plain push would restore the commit that somebody removed. */
    commit = candidate_of(change_of(BYTES(FIRST_CHANGED)), tip);
    shell("git -C remote update-ref refs/heads/trunk %s", old.text);
    assert_int_equal(mirror_push(mirror, tip.text, commit.text, &fault), PUSH_BRANCH_MOVED);

    shell("git -C remote update-ref refs/heads/trunk rival");
    set_hook("post-receive", "kill -KILL $PPID");
    push_outcome_t outcome = mirror_push(mirror, tip.text, commit.text, &fault);
    assert_true(outcome == PUSH_UNKNOWN || outcome == PUSH_DONE);
    assert_int_equal(mirror_push(mirror, tip.text, commit.text, &fault), PUSH_DONE);
    shell("mv remote away");
    assert_int_equal(mirror_push(mirror, tip.text, commit.text, &fault), PUSH_UNKNOWN);
}

static bool has_not_stalled(void *context)
{
    (void)context;
    return access("stalled", F_OK) < 0;
}

static void await_end_of_hook(void)
{
    shell("timeout 60 sh -c 'while grep -qs \"^State:.[^Z]\" /proc/$(cat stalled)/status; do sleep "
          "0.01; done'; rm stalled");
}

TEST(test_a_stalled_push_is_ended_and_leaves_no_lock_on_the_remote)
{
    object_id_t commit = candidate_of(change_of(BYTES(FIRST_CHANGED)), tip);
    set_hook("reference-transaction", STALLING_HOOK);
    options.keep_going = has_not_stalled;
    reopen();
    fetch();
    assert_int_equal(mirror_push(mirror, tip.text, commit.text, &fault), PUSH_UNKNOWN);
    assert_int_equal(fault.code, -ECANCELED);
    await_end_of_hook();
    mirror_close(&mirror);

    options.keep_going = NULL;
    pid_t scheduler = fork();
    if (scheduler == 0)
        _exit(mirror_open(&options, &mirror, &fault) < 0 ||
              mirror_fetch(mirror, &tip, &fault) < 0 ||
              mirror_push(mirror, tip.text, commit.text, &fault));
    shell("timeout 60 sh -c 'until [ -e stalled ]; do sleep 0.01; done'");
    kill(scheduler, SIGKILL);
    waitpid(scheduler, NULL, 0);
    await_end_of_hook();

    shell("rm remote/hooks/reference-transaction");
    reopen();
    fetch();
    land(candidate_of(change_of(BYTES(FIRST_CHANGED)), tip));
}

TEST(test_a_fetch_says_what_is_wrong)
{
    shell(
        "git init -q --template= --bare empty; mkdir -p slow/refs slow/objects; mkfifo slow/HEAD");
    const struct {
        const char *url, *branch, *mention;
        int64_t timeout_ms;
    } rows[] = {
        {options.url, "other", "no branch 'other'"},
        {arena_format(&arena, "%s/empty", top), NULL, "push a first commit"},
        {arena_format(&arena, "%s/nothing", top), NULL, "no repository"},
        {arena_format(&arena, "%s/slow", top), NULL, "within 0.1 s", 100},
        {"ext::true", NULL, "URL is written as"},
    };
    for (EACH_ROW(row, rows)) {
        mirror_options_t wrong = options;
        wrong.url = row->url, wrong.branch = row->branch;
        wrong.timeout_ms = row->timeout_ms ? row->timeout_ms : wrong.timeout_ms;
        mirror_close(&mirror);
        expect_ok(mirror_open(&wrong, &mirror, &fault));
        expect_int(row->url, mirror_fetch(mirror, &tip, &fault),
                   row->timeout_ms ? -ETIMEDOUT : -EIO);
        expect_mention(row->url, fault.message, row->mention);
    }
}

TEST(test_a_damaged_mirror_is_made_again)
{
    static const char *const damages[] = {
        "touch refs/remotes/tip.lock packed-refs.lock shallow.lock",
        "rm HEAD",
        "echo '[core' >config",
        "echo nonsense >refs/remotes/tip",
        "echo nonsense >packed-refs",
        "rm -r objects/??",
        "rm -f objects/$(git rev-parse refs/remotes/tip:lines | sed 's|..|&/|')",
        "for it in objects/[0-9a-f]?/*; do rm -f $it; touch $it; done",
        "git repack -qad; chmod u+w objects/pack/*; truncate -s 100 objects/pack/*.pack",
    };
    for (EACH_ROW(damage, damages)) {
        shell("cd mirrors/*/git; %s", *damage);
        push_from_outside("echo more >>file");
        reopen();
        bytes_t tarball;
        fetch();
        if (pack(tip, BYTES_NONE, &tarball) < 0)
            fetch();
        expect(*damage, pack(tip, BYTES_NONE, &tarball) > 0);
        expect_text(tip.text, shell("git -C remote rev-parse trunk"));
    }
}

TEST(test_a_lost_commit_is_not_taken_for_one_that_never_landed)
{
    object_id_t first = tip;
    push_from_outside("echo more >>file");
    fetch();
    shell("rm -f mirrors/*/git/objects/%.2s/%s", first.text, first.text + 2);
    assert_int_equal(mirror_is_ancestor(mirror, first.text, tip.text, &fault), -EIO);
    fetch();
    assert_int_equal(mirror_is_ancestor(mirror, first.text, tip.text, &fault), 1);
}

TEST(test_unused_mirrors_are_removed)
{
    shell(
        "cd mirrors; mkdir mirror-8-0123456789abcdef-1 mirror-9-0123456789abcdef-1 mirror-of-mine;"
        "touch -d '8 days ago' mirror-7* mirror-8* mirror-of-mine");
    expect_ok(mirror_tidy(mirror, &fault));
    mirror_remove("mirrors", 7);
    expect_text(shell("ls mirrors | cut -c 8 | tr -d '\\n'"), "79o");
    mirror_close(&mirror);
    mirror_remove("mirrors", 7);
    CLEANUP(memory_free) int64_t *ids = NULL;
    assert_int_equal(mirror_list_projects("mirrors", &ids), 1);
    assert_int_equal(ids[0], 9);
}

#define WITH_REMOTE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    static char *variables[] = {
        "PATH=/usr/bin:/bin",       "GIT_CONFIG_NOSYSTEM=1",       "EMAIL=person@example.org",
        "GIT_AUTHOR_NAME=A Person", "GIT_COMMITTER_NAME=A Person", NULL,
    };
    environ = variables;
    const struct CMUnitTest tests[] = {
        WITH_REMOTE(test_every_kind_of_change_lands_with_either_hash),
        WITH_REMOTE(test_a_change_is_merged_three_ways),
        WITH_REMOTE(test_a_change_is_never_merged_into_a_copy_of_its_place),
        WITH_REMOTE(test_files_that_cannot_be_committed_are_refused),
        WITH_REMOTE(test_history_is_read),
        WITH_REMOTE(test_any_mirror_makes_the_same_candidate_and_tarball),
        WITH_REMOTE(test_a_tree_that_cannot_be_packed_says_why),
        WITH_REMOTE(test_a_push_tells_its_outcomes_apart),
        WITH_REMOTE(test_a_stalled_push_is_ended_and_leaves_no_lock_on_the_remote),
        WITH_REMOTE(test_a_fetch_says_what_is_wrong),
        WITH_REMOTE(test_a_damaged_mirror_is_made_again),
        WITH_REMOTE(test_a_lost_commit_is_not_taken_for_one_that_never_landed),
        WITH_REMOTE(test_unused_mirrors_are_removed),
    };
    return sodium_init() < 0 ? 1 : cmocka_run_group_tests(tests, NULL, NULL);
}
