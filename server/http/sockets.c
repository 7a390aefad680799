/* Opens the listener, asks a running server for its health, and reads a socket's state. */
#include "server/http/sockets.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/tcp.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

/* Returns a socket that listens on the configured address or is connected to it, or -1. */
static int open_socket(const config *c, bool listens, sp_error *error)
{
    char port[24];
    snprintf(port, sizeof port, "%" PRId64, c->port);
    struct addrinfo *address, hints = {.ai_socktype = SOCK_STREAM};
    int status = getaddrinfo(c->host, port, &hints, &address);
    if (status != 0) {
        sp_fail(error, SP_VALUE_ERROR, NULL, "cannot find the host \"%s\": %s", c->host,
                gai_strerror(status));
        return -1;
    }
    int fd =
        socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | (listens ? SOCK_NONBLOCK : 0), 0);
    bool opened = fd >= 0;
    if (opened && listens) {
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
        opened = bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0;
    } else if (opened) {
        struct timeval patience = {.tv_sec = 3};
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
        setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
        opened = connect(fd, address->ai_addr, address->ai_addrlen) == 0;
    }
    if (!opened && errno == EADDRINUSE)
        sp_fail(
            error, SP_VALUE_ERROR, NULL,
            "port %s is already in use on %s; stop what listens there, or pick another with --port",
            port, c->host);
    else if (!opened)
        sp_fail(error, SP_VALUE_ERROR, NULL, "cannot %s %s port %s: %s",
                listens ? "listen on" : "reach", c->host, port, strerror(errno));
    freeaddrinfo(address);
    if (!opened && fd >= 0)
        close(fd);
    return opened ? fd : -1;
}

int sockets_listen(config *c, sp_error *error)
{
    int fd = open_socket(c, true, error);
    struct sockaddr_in6 bound = {0}; /* an IPv4 address has its port in the same place */
    if (fd >= 0 && getsockname(fd, (struct sockaddr *)&bound, &(socklen_t){sizeof bound}) == 0)
        c->port = ntohs(bound.sin6_port);
    return fd;
}

bool sockets_is_loopback(int fd)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } bound = {.v6 = {0}};
    getsockname(fd, &bound.any, &(socklen_t){sizeof bound});
    if (bound.any.sa_family == AF_INET)
        return ntohl(bound.v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    if (IN6_IS_ADDR_V4MAPPED(&bound.v6.sin6_addr))
        return bound.v6.sin6_addr.s6_addr[12] == IN_LOOPBACKNET;
    return IN6_IS_ADDR_LOOPBACK(&bound.v6.sin6_addr);
}

/* Asks for /healthz on a connected socket, and returns whether the status is 200. */
static bool answers_healthz(int fd)
{
    static const char request[] = "GET /healthz HTTP/1.0\r\n\r\n";
    char reply[sizeof "HTTP/1.1 200"] = "";
    if (send(fd, request, sizeof request - 1, MSG_NOSIGNAL) <= 0)
        return false;
    if (recv(fd, reply, sizeof reply - 1, MSG_WAITALL) <= 0)
        return false;
    return strcmp(reply + strlen("HTTP/1.1"), " 200") == 0;
}

bool sockets_check_health(const config *c, sp_error *error)
{
    int fd = open_socket(c, false, error);
    if (fd < 0)
        return false;
    bool healthy = c->tls_cert || answers_healthz(fd);
    close(fd);
    if (healthy)
        return true;
    return sp_fail(error, SP_VALUE_ERROR, NULL, "/healthz did not answer 200");
}

uint64_t sockets_bytes_acked(int fd)
{
    struct tcp_info info = {0};
    getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    return info.tcpi_bytes_acked;
}
