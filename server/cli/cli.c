#include "server/cli/cli.h"

#include "api/request/json.h"
#include "server/cli/complaint.h"
#include "server/cli/help.h"
#include "server/cli/output.h"
#include "server/cli/progress.h"
#include "server/settings/config.h"

#include <signal.h>
#include <unistd.h>

enum { EXIT_SAME = 0, EXIT_DIFFERENT = 1, EXIT_TROUBLE = 2 };

/* About a millisecond on one core. Starting threads would take longer than they save. */
#define LEAST_WORK_FOR_THREADS 1e8

typedef struct invocation {
    command command;
    config config;
    command_request request;
    job_limits limits;
    api_job job;
    progress progress;
    api_reply reply;
} invocation;

static bool proceed(void *context, double work)
{
    invocation *v = context;
    if (!v->limits.threads && v->limits.thread_count > 1 && work > LEAST_WORK_FOR_THREADS)
        v->limits.threads = sp_threads_create(v->limits.thread_count, true);
    progress_update(&v->progress, v->job.progress);
    return true;
}

static bool may_help(void *context, int worker)
{
    (void)context;
    (void)worker;
    return true;
}

static bool choose_style(api_job *job, const command *c, command_request *r)
{
    reply_style *style = &r->input.style;
    style->takes_files = output_takes_files(c->output);
    if (r->route->kind == ROUTE_EXPORTS || form_find(&r->input.fields, "format"))
        return true;
    return output_choose_format(job, c->output, &style->format);
}

static bool answer(invocation *v)
{
    api_job *job = &v->job;
    const command *c = &v->command;
    if (c->wants_help)
        return help_print_verb(job, c);
    if (!request_open(job, c, v->config.models, &v->request))
        return false;
    if (!choose_style(job, c, &v->request))
        return false;
    return routes_answer(job, v->request.route, &v->request.input, &v->reply);
}

/* On failure the error is the job's. */
static bool execute(invocation *v, arena *a)
{
    const config *settings = &v->config;
    v->limits = (job_limits){.max_body = settings->max_body,
                             .max_tensor = settings->max_tensor,
                             .max_work = settings->max_work,
                             .thread_count = (int)settings->threads};
    v->progress = progress_start();
    job_begin(&v->job, &v->limits, (job_control){proceed, may_help, v}, a);
    json_init();
    json_use_arena(a);
    bool answered = job_end(&v->job, answer(v));
    json_use_arena(NULL);
    v->job.control =
        (job_control){0}; /* writing the reply needs no threads and shows no progress */
    progress_erase(&v->progress);
    sp_threads_destroy(v->limits.threads);
    if (!answered || v->command.wants_help)
        return answered;
    return output_write(&v->job, v->command.output, &v->reply);
}

static void exit_by_signal(int number)
{
    _exit(128 + number); /* the status that a shell reports for a process that a signal ended */
}

/* Linux gives a container's first process only the signals that it handles. */
static void allow_interrupts(void)
{
    if (getpid() != 1)
        return;
    signal(SIGINT, exit_by_signal);
    signal(SIGTERM, exit_by_signal);
}

int cli_main(int argc, char **argv)
{
    static invocation v;
    static budget memory;
    allow_interrupts();
    budget_init(&memory, SIZE_MAX / 4);
    arena a = {.budget = &memory};

    command *c = &v.command;
    sp_error *error = &v.job.error;
    bool succeeded = command_parse(&a, argc, argv, c, error) &&
                     config_read_for_command(&v.config, c->setting_count, c->settings, error);
    if (succeeded) {
        memory.limit = (size_t)v.config.memory;
        succeeded = execute(&v, &a);
    }
    if (!succeeded)
        complaint_print(error, c, &v.request);
    config_free(&v.config);
    arena_clear(&a);
    budget_destroy(&memory);
    if (!succeeded)
        return EXIT_TROUBLE;
    return v.reply.found_difference ? EXIT_DIFFERENT : EXIT_SAME;
}
