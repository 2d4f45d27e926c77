// Tries the one thing that its first argument names, and exits with 0 if it worked or else with errno.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>
#include <utime.h>

#define CASE(name) if (!strcmp(what, name))

static char block[1 << 16];

static int loopback(int kind, int port) {
    struct sockaddr_in to = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, kind, 0);
    return fd < 0 ? -1 : connect(fd, (struct sockaddr*)&to, sizeof to);
}

static int local(int fd, const char* path) {
    struct sockaddr_un to = {AF_UNIX};
    strncpy(to.sun_path, path, sizeof to.sun_path - 1);
    return fd < 0 ? -1 : connect(fd, (struct sockaddr*)&to, sizeof to);
}

static void* hog(void* megabytes) {
    for (long i = 0; i < (long)megabytes; i++) memset(malloc(1 << 20), 1, 1 << 20);
    if (megabytes) pause();
    return NULL;
}

static int fill(int files, int blocks, int unlinked) {
    for (int i = 0; i < files; i++) {
        char name[16];
        sprintf(name, "%d", i);
        int fd = open(name, O_WRONLY | O_CREAT, 0600);
        if (unlinked) unlink(name);
        for (int j = 0; j < blocks; j++) write(fd, block, sizeof block);
        if (!unlinked) close(fd);
    }
    return unlinked ? pause() : 0;
}

static int attempt(const char* what, const char* target) {
    int number = atoi(target), pair[2];
    pthread_t thread;
    struct rlimit none = {0, 0};
    CASE("read") return open(target, O_RDONLY);
    CASE("write") return open(target, O_WRONLY | O_CREAT, 0600);
    CASE("empty") return open(target, O_RDONLY | O_TRUNC);
    CASE("truncate") return truncate(target, 0);
    CASE("remove") return unlink(target);
    CASE("rename") return rename(target, "taken");
    CASE("link") return link(target, "taken");
    CASE("symlink") return symlink(target, "taken");
    CASE("chmod") return chmod(target, 0777);
    CASE("touch") return utime(target, NULL);
    CASE("fifo") return mkfifo("pipe", 0600);
    CASE("mkdir") return mkdir("folder", 0);
    CASE("unreadable") return open("result", O_WRONLY | O_CREAT, 0);
    CASE("tcp") return loopback(SOCK_STREAM, number);
    CASE("udp") return loopback(SOCK_DGRAM, number);
    CASE("unix") return local(socket(AF_UNIX, SOCK_STREAM, 0), target);
    CASE("datagram-pair") return socketpair(AF_UNIX, SOCK_DGRAM, 0, pair);
    CASE("signal") return kill(number, SIGCONT);
    CASE("sigio") return fcntl(1, F_SETOWN, number);
    CASE("prlimit") return prlimit(number, RLIMIT_CORE, &none, NULL);
    CASE("renice") return setpriority(PRIO_PROCESS, number, 19);
    CASE("ptrace") return ptrace(PTRACE_SEIZE, number, 0, 0);
    CASE("fork") return fork();
    CASE("regroup") return setpgid(0, 0);
    CASE("abort") abort();
    CASE("thread") return (errno = pthread_create(&thread, NULL, hog, NULL)) ? -1 : pthread_join(thread, NULL);
    CASE("hog") hog((void*)200);
    CASE("hog-in-thread") pthread_create(&thread, NULL, hog, (void*)200), pthread_exit(NULL);
    CASE("hog-memfd") for (int i = 0, fd = memfd_create("x", 0); i < 2000 || pause(); i++) write(fd, block, sizeof block);
    CASE("spin") for (;;) continue;
    CASE("flood") for (;;) write(number, block, sizeof block);
    CASE("one-file") return fill(1, 64, 0);
    CASE("many-files") return fill(64, 1, 0);
    CASE("empty-files") return fill(5000, 0, 0);
    CASE("deleted-files") return fill(64, 1, 1);
    abort();
}

int main(int argc, char** argv) { return attempt(argv[1], argc > 2 ? argv[2] : "") < 0 ? errno : 0; }
