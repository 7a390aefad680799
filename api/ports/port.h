/* The port is what a model is compared with: the user's own tensors, or another model file. Either
 * way it shows some of its values on the model's input, which are called dumps. */
#ifndef API_PORTS_PORT_H
#define API_PORTS_PORT_H

#include "api/ports/network.h"
#include "api/ports/reading.h"

typedef struct dump {
    const char *name;
    reading numbers;
    bool is_whole;  /* it holds only integers, which take our scaling where we have one */
    sp_value value; /* in the port's network, if it has one */
    bool is_output;

    sp_value partner; /* our first value that was paired with it, or SP_NO_VALUE */
    bool pairs_with_output;
    bool is_covered; /* it, or a later value that depends on it, has a partner */
    /* Our convolution that gives it if each channel is scaled and shifted, or SP_NO_VALUE. That is
     * how a convolution's output looks beside one that has its batch norm folded in. */
    sp_value rescales;
} dump;

typedef struct port {
    const network *net; /* NULL unless it is a model */
    dump *dumps;        /* in the order of the network or of the file */
    int count;
    dump **by_value; /* for each value of the network: its dump, or NULL */
    grade grade;
    bool is_lone_output; /* it is one tensor without a name */
} port;

/* Reads the model, its inputs and the `candidate`, and computes the candidate if it is a model. */
bool port_read(api_job *job, const pipeline *stored, form *body, network *ours, port *theirs);

/* Marks the dump as covered, and those that it depends on. */
void port_cover(const port *p, dump *d);

#endif
