/* The path of a run that goes well is in C, because each page of Python's that a cell touches must
 * first be copied. Errors and rare cases are left to reflex_cell/runner.py.
 *
 * * The process ends with _exit(), so references are dropped only where that has an effect. */
#include <Python.h>

#include "worker/python/runner.h"

#include <marshal.h>
#include <signal.h>
#include <sys/prctl.h>

#include "base/file.h"

#define FUNCTION_MODULE "__reflex__"
#define WARM_UP_ROUNDS 8
/* A longer report could be split by a warning from a child process. */
#define ATOMIC_WRITE_BYTES (16 * KIB)

/* Python gives its callbacks no context of ours. */
static struct {
    int channel_fd;
    bytes_t model;     /* the job's FRAME_MODEL */
    PyObject *helpers; /* the dictionary of reflex_cell.runner */
} state = {.channel_fd = -1};

typedef struct {
    const cell_job_t *job;
    PyObject *globals, *function, *arguments, *keywords;
    buffer_t report;
} runner_job_t;

static PyObject *helper(const char *name)
{
    PyObject *found = PyDict_GetItemString(state.helpers, name);
    return found ? found : Py_None;
}

static bytes_t bytes_in(PyObject *object)
{
    return (bytes_t){PyBytes_AS_STRING(object), PyBytes_GET_SIZE(object)};
}

static void send_frame(frame_kind_t kind, bytes_t body)
{
    CLEANUP(buffer_free) buffer_t frame = {0};
    frame_add(&frame, kind, body);
    (void)fd_write_all(state.channel_fd, buffer_bytes(&frame));
}

static PyObject *send_warning(PyObject *module, PyObject *text)
{
    (void)module;
    if (!PyBytes_Check(text))
        return PyErr_Format(PyExc_TypeError, "a warning must be bytes");
    send_frame(FRAME_WARNING, bytes_in(text));
    Py_RETURN_NONE;
}

/* No signal's handler may come between a question and its answer. */
static bool receive(void *data, size_t size)
{
    for (ssize_t got; size > 0; size -= MAX(got, 0), data = (char *)data + MAX(got, 0))
        if ((got = read(state.channel_fd, data, size)) == 0 || (got < 0 && errno != EINTR))
            return false;
    return true;
}

/* Sends a question for the model and reads the reply. The lock keeps the reflex's processes apart,
 * and reflex_sandbox.py has a lock for its threads. */
static bool exchange(bytes_t question, frame_header_t *ret_header, buffer_t *body)
{
    while (lockf(state.channel_fd, F_LOCK, 0) < 0 && errno == EINTR)
        continue;
    send_frame(FRAME_QUESTION, question);
    bool whole = receive(ret_header, sizeof(*ret_header)) &&
                 receive(buffer_reserve(body, ret_header->size), ret_header->size);
    return lockf(state.channel_fd, F_ULOCK, 0) == 0 && whole;
}

static PyObject *ask_model(PyObject *module, PyObject *prompt)
{
    (void)module;
    if (bytes_is(state.model, MODEL_SIMULATED))
        Py_RETURN_NONE;
    if (!state.model.data)
        return Py_BuildValue("Oy", Py_False,
                             "a box or a service cannot call the model; only a reflex's run can");
    if (!PyBytes_Check(prompt) || PyBytes_GET_SIZE(prompt) > QUESTION_BYTES_MAX)
        return PyErr_Format(PyExc_ValueError, "a prompt may have at most 1 MiB");
    frame_header_t header;
    CLEANUP(buffer_free) buffer_t body = {0};
    PyThreadState *thread = PyEval_SaveThread();
    bool replied = exchange(bytes_in(prompt), &header, &body);
    PyEval_RestoreThread(thread);
    if (!replied)
        return PyErr_Format(PyExc_OSError, "the worker did not reply");
    return Py_BuildValue("Ny#", PyBool_FromLong(header.kind == FRAME_ANSWER), body.data,
                         (Py_ssize_t)header.size);
}

static PyObject *set_private(PyObject *module, PyObject *on)
{
    (void)module;
    if (prctl(PR_SET_DUMPABLE, on != Py_True) < 0)
        return PyErr_SetFromErrno(PyExc_OSError);
    Py_RETURN_NONE;
}

static PyObject *make_module(void)
{
    static PyMethodDef methods[] = {{"send_warning", send_warning, METH_O},
                                    {"ask_model", ask_model, METH_O},
                                    {"set_private", set_private, METH_O},
                                    {0}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_reflex", .m_methods = methods};
    PyObject *made = PyModule_Create(&module);
    if (made && (PyModule_AddIntMacro(made, CHANNEL_FD) < 0 ||
                 PyModule_AddIntMacro(made, FRAME_REPLY) < 0 ||
                 PyModule_AddIntMacro(made, FRAME_STANDING) < 0))
        Py_CLEAR(made);
    return made;
}

void runner_register(void)
{
    PyImport_AppendInittab("_reflex", make_module);
}

/* This audit hook passes on to reflex_cell/rules.py only the events that could break a rule.
 * Frequent events, such as id() and every attribute of a frame, stop here. */
static int audit(const char *event, PyObject *arguments, void *explain)
{
    static const char *const prefixes[] = {"open",        "os.",  "socket.",
                                           "subprocess.", "pty.", "sqlite3."};
    for (size_t i = 0; state.channel_fd >= 0 && i < ARRAY_LEN(prefixes); i++) {
        if (strncmp(event, prefixes[i], strlen(prefixes[i])) == 0) {
            PyObject *result = PyObject_CallFunction(explain, "sO", event, arguments);
            Py_XDECREF(result);
            return result ? 0 : -1;
        }
    }
    return 0;
}

static PyObject *load_code(const cell_job_t *job)
{
    bytes_t cached = job->frames[FRAME_CODE], source = job->frames[FRAME_SOURCE];
    if (cached.data)
        return PyMarshal_ReadObjectFromString(cached.data, (Py_ssize_t)cached.size);
    PyObject *code = PyObject_CallFunction(helper("compile_source"), "y#s", source.data,
                                           (Py_ssize_t)source.size, job->path);
    if (!code)
        return NULL;
    /* The frame is sent even if it is empty, so that the reflex can never be the one to write the
     * first frame. */
    PyObject *marshalled = PyMarshal_WriteObjectToString(code, Py_MARSHAL_VERSION);
    bool keepable = marshalled && PyBytes_GET_SIZE(marshalled) <= CODE_BYTES_MAX;
    PyErr_Clear();
    send_frame(FRAME_CODE, keepable ? bytes_in(marshalled) : bytes_of(""));
    Py_XDECREF(marshalled);
    return code;
}

static bool is_script(const runner_job_t *run)
{
    return bytes_is(run->job->frames[FRAME_ENTRY], ENTRY_SCRIPT);
}

/* This must come after the bytecode has been sent, since it may send a warning. */
static bool enter_environment(const runner_job_t *run)
{
    bytes_t name = run->job->frames[FRAME_ENVIRONMENT], grants = run->job->frames[FRAME_GRANTS];
    if (grants.data &&
        !PyObject_CallFunction(helper("enter_grants"), "s#", grants.data, (Py_ssize_t)grants.size))
        return false;
    return !name.data || PyObject_CallFunction(helper("enter_environment"), "s#i", name.data,
                                               (Py_ssize_t)name.size, is_script(run));
}

/* A job of the fleet's own is only told of the files, and imports them from where it needs to. */
static bool enter_files(const runner_job_t *run, bool runs_reflex)
{
    bytes_t paths = run->job->frames[FRAME_FILES];
    return !paths.data || PyObject_CallFunction(helper("enter_files"), "s#i", paths.data,
                                                (Py_ssize_t)paths.size, runs_reflex);
}

static bool add_default_inputs(runner_job_t *run)
{
    if (!run->job->frames[FRAME_ENVIRONMENT].data)
        return true;
    run->keywords = PyObject_CallFunction(helper("with_default_inputs"), "OOO", run->function,
                                          run->arguments, run->keywords ? run->keywords : Py_None);
    return run->keywords;
}

static bool set_arguments(runner_job_t *run)
{
    bytes_t json = run->job->frames[FRAME_INPUTS];
    run->arguments = PyTuple_New(0);
    if (!json.data || bytes_is(json, "null"))
        return run->arguments;
    PyObject *text = PyUnicode_FromStringAndSize(json.data, (Py_ssize_t)json.size);
    PyObject *scanned = text ? PyObject_CallFunction(helper("scan_json"), "Oi", text, 0) : NULL;
    if (text && !scanned) {
        PyErr_Clear();
        scanned = PyObject_CallOneArg(helper("scan_json_without_limits"), text);
    }
    Py_XDECREF(text);
    PyObject *inputs = scanned ? PyTuple_GetItem(scanned, 0) : NULL;
    if (inputs && PyDict_Check(inputs))
        run->keywords = inputs;
    else
        run->arguments = inputs ? PySequence_Tuple(inputs) : NULL;
    return run->arguments;
}

static bool execute_module(runner_job_t *run, const char *name)
{
    PyObject *code = load_code(run->job);
    PyObject *module =
        code && enter_environment(run) && enter_files(run, true) ? PyImport_AddModule(name) : NULL;
    /* unittest.main() and doctest.testmod() look there, whatever the module's own name. */
    if (!module || PyDict_SetItemString(PyImport_GetModuleDict(), "__main__", module) < 0)
        return false;
    run->globals = Py_NewRef(PyModule_GetDict(module));
    PyObject *path = PyList_GetItem(PySys_GetObject("argv"), 0);
    return PyDict_SetItemString(run->globals, "__file__", path) == 0 &&
           PyDict_SetItemString(run->globals, "__builtins__", helper("builtins")) == 0 &&
           PyEval_EvalCode(code, run->globals, run->globals);
}

static PyObject *find_function(runner_job_t *run)
{
    bytes_t entry = run->job->frames[FRAME_ENTRY];
    if (!bytes_is(entry, ENTRY_FUNCTION)) {
        CLEANUP(memory_free) char *name = bytes_string(entry);
        PyObject *module =
            enter_environment(run) && enter_files(run, false) ? PyImport_ImportModule(name) : NULL;
        return module ? PyObject_GetAttrString(module, "run") : NULL;
    }
    if (!execute_module(run, FUNCTION_MODULE))
        return NULL;
    PyObject *function = PyDict_GetItemString(run->globals, "run");
    return function ? Py_NewRef(function) : PyErr_Format(PyExc_NameError, "run was never defined");
}

/* A lone surrogate becomes its escape, which means the same in JSON. */
static bool add_output(runner_job_t *run, PyObject *value)
{
    PyObject *pieces = PyObject_CallFunction(helper("encode_json"), "Oi", value, 0);
    if (!pieces) {
        PyErr_Clear();
        pieces = PyObject_CallOneArg(helper("encode_json_loosely"), value);
    }
    PyObject *text = pieces ? PyUnicode_Join(PyUnicode_New(0, 0), pieces) : NULL;
    Py_XDECREF(pieces);
    PyObject *json = text ? PyUnicode_AsEncodedString(text, "utf-8", "backslashreplace") : NULL;
    Py_XDECREF(text);
    if (json)
        frame_add(&run->report, FRAME_OUTPUT, bytes_in(json));
    Py_XDECREF(json);
    return json;
}

static bool execute(runner_job_t *run)
{
    PyObject *path = PyUnicode_FromString(run->job->path);
    if (!path || PyList_SetItem(PySys_GetObject("argv"), 0, path) < 0)
        return false;
    if (is_script(run))
        return execute_module(run, "__main__");

    run->function = find_function(run);
    if (!run->function || !set_arguments(run) || !add_default_inputs(run))
        return false;
    PyObject *value = PyObject_Call(run->function, run->arguments, run->keywords);
    if (value && PyCoro_CheckExact(value))
        Py_SETREF(value, PyObject_CallOneArg(helper("await_result"), value));
    bool done = value && add_output(run, value);
    Py_XDECREF(value);
    return done;
}

static PyObject *or_none(PyObject *object)
{
    return object ? object : Py_None;
}

static PyObject *take_exception(void)
{
    PyObject *type, *exception, *traceback;
    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);
    if (exception && traceback)
        PyException_SetTraceback(exception, traceback);
    Py_XDECREF(traceback);
    return exception;
}

static void add_failure(runner_job_t *run)
{
    static const frame_kind_t kinds[] = {FRAME_ERROR_TYPE, FRAME_ERROR_MESSAGE, FRAME_TRACEBACK,
                                         FRAME_OUTCOME};
    PyObject *exception = take_exception();
    PyObject *parts = PyObject_CallFunctionObjArgs(
        helper("describe_failure"), or_none(exception), is_script(run) ? Py_True : Py_False,
        or_none(run->function), or_none(run->arguments), or_none(run->keywords), NULL);
    if (parts && PyTuple_Check(parts) && PyTuple_GET_SIZE(parts) == ARRAY_LEN(kinds)) {
        for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
            if (PyBytes_Check(PyTuple_GET_ITEM(parts, i)))
                frame_add(&run->report, kinds[i], bytes_in(PyTuple_GET_ITEM(parts, i)));
    } else {
        /* The reflex left Python unable to say more. */
        PyErr_Clear();
        frame_add(&run->report, FRAME_ERROR_TYPE, bytes_of(Py_TYPE(or_none(exception))->tp_name));
        frame_add(&run->report, FRAME_OUTCOME, bytes_of("error"));
    }
    Py_XDECREF(exception);
}

static void call_if_present(PyObject *object, const char *method)
{
    if (object && object != Py_None)
        Py_XDECREF(PyObject_CallMethod(object, method, NULL));
    PyErr_Clear();
}

/* Does the parts of Python's own shutdown that a program can observe, at a fraction of its cost. */
static void finish(runner_job_t *run)
{
    PyObject *modules = PyImport_GetModuleDict();
    call_if_present(PyDict_GetItemString(modules, "threading"), "_shutdown");
    call_if_present(PyDict_GetItemString(modules, "atexit"), "_run_exitfuncs");
    call_if_present(PySys_GetObject("stdout"), "flush");
    call_if_present(PySys_GetObject("stderr"), "flush");

    /* Globals are released latest first, so that an unclosed file is written out while what it
     * needs is still there. */
    Py_CLEAR(run->function);
    PyObject *names = run->globals ? PyDict_Keys(run->globals) : NULL;
    for (Py_ssize_t i = names ? PyList_GET_SIZE(names) : 0; i-- > 0;)
        if (PyDict_DelItem(run->globals, PyList_GET_ITEM(names, i)) < 0)
            PyErr_Clear();
    Py_XDECREF(PyObject_CallNoArgs(helper("collect_garbage")));
    PyErr_Clear();
}

/* A forked child that runs off the end of the reflex ends as it would under python3. */
static _Noreturn void end_child(runner_job_t *run, bool succeeded)
{
    PyObject *status =
        succeeded ? NULL : PyObject_CallOneArg(helper("child_status"), or_none(take_exception()));
    int code = status ? (int)PyLong_AsLong(status) : !succeeded;
    PyErr_Clear();
    finish(run);
    _exit(code);
}

void runner_run(const cell_job_t *job)
{
    pid_t job_pid = getpid();
    runner_job_t run = {job};
    state.channel_fd = job->channel_fd;
    state.model = job->frames[FRAME_MODEL];
    PyGC_Enable();
    bool succeeded = execute(&run);
    if (getpid() != job_pid)
        end_child(&run, succeeded);
    if (succeeded)
        frame_add(&run.report, FRAME_OUTCOME, bytes_of("ok"));
    else
        add_failure(&run);
    finish(&run);

    if (run.report.size > ATOMIC_WRITE_BYTES)
        kill(-1, SIGKILL);
    _exit(fd_write_all(job->channel_fd, buffer_bytes(&run.report)) < 0);
}

/* Runs a tiny reflex in the zygote, so that what Python sets up on first use is set up once, and
 * not in every cell. */
static bool warm_up(void)
{
    cell_job_t job = {.path = "warm-up"};
    job.frames[FRAME_ENTRY] = bytes_of(ENTRY_FUNCTION);
    job.frames[FRAME_SOURCE] = bytes_of("def run(a):\n    return {'b': [a, 1.5, None]}\n");
    job.frames[FRAME_INPUTS] = bytes_of("{\"a\": [1, \"c\"]}");
    PyObject *main_module = Py_XNewRef(PyImport_AddModule("__main__"));
    for (int i = 0; i < WARM_UP_ROUNDS; i++) {
        runner_job_t run = {&job};
        if (!execute(&run) || PyDict_DelItemString(PyImport_GetModuleDict(), FUNCTION_MODULE) < 0)
            return false;
        buffer_free(&run.report);
    }
    return main_module &&
           PyDict_SetItemString(PyImport_GetModuleDict(), "__main__", main_module) == 0;
}

bool runner_prepare(const char *modules, const cell_profile_t *profile)
{
    PyObject *module = PyImport_ImportModule("reflex_cell.runner");
    if (!module)
        return false;
    state.helpers = PyModule_GetDict(module);
    /* A repository's tests meet the kernel's plain errors, as the programs that they start do. */
    bool explains = !profile->toolchains;
    return (!explains || PySys_AddAuditHook(audit, helper("explain")) == 0) && warm_up() &&
           PyObject_CallFunction(helper("prepare"), "sLLi", modules, (long long)profile->files_mb,
                                 (long long)profile->processes_max, (int)profile->network);
}
