// Times a blocking call and large copies, and in turn with them the same on a bare TCP connection to a second process.
// It prints the median seconds of each pair: call, upload, download.
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "../../tests/programs/check.cuh"

constexpr size_t BYTES = 64 << 20, CHUNK = 512 << 10;
constexpr int CALLS = 500;

void send_all(int peer, const char *bytes, size_t len) {
    for (ssize_t sent; len > 0; bytes += sent, len -= sent) EXPECT((sent = write(peer, bytes, std::min(len, CHUNK))) > 0);
}

void receive_all(int peer, char *bytes, size_t len) {
    for (ssize_t got; len > 0; bytes += got, len -= got) {
        if ((got = read(peer, bytes, std::min(len, CHUNK))) <= 0) _exit(0);
    }
}

// The first byte of a request says whether the large part goes up, comes down, or is left out.
int start_bare_server() {
    sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t len = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0), yes = 1;
    EXPECT(bind(listener, (sockaddr *)&address, len) == 0 && listen(listener, 1) == 0);
    EXPECT(getsockname(listener, (sockaddr *)&address, &len) == 0);
    bool is_server = fork() == 0;
    int peer = is_server ? accept(listener, nullptr, nullptr) : socket(AF_INET, SOCK_STREAM, 0);
    EXPECT(is_server || connect(peer, (sockaddr *)&address, len) == 0);
    setsockopt(peer, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
    for (std::vector<char> memory(is_server ? BYTES : 0); is_server;) {
        char kind;
        receive_all(peer, &kind, 1);
        if (kind == 'u') receive_all(peer, memory.data(), BYTES);
        send_all(peer, memory.data(), kind == 'd' ? BYTES : 1);
    }
    return peer;
}

template <typename Work> double seconds(int repeats, Work work) {
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < repeats; i++) work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / repeats;
}

int main(int argc, char **argv) {
    int peer = start_bare_server();
    std::vector<char> sent = counting<char>(BYTES), back(BYTES);
    char *device = device_array<char>(BYTES);
    auto bare = [&](char kind) {
        send_all(peer, &kind, 1);
        if (kind == 'u') send_all(peer, sent.data(), BYTES);
        receive_all(peer, back.data(), kind == 'd' ? BYTES : 1);
    };
    std::vector<double> times[6];
    for (int round = scale(argc, argv); round > 0; round--) {
        times[0].push_back(seconds(CALLS, [] { CUDA(cudaDeviceSynchronize()); }));
        times[1].push_back(seconds(CALLS, [&] { bare('c'); }));
        times[2].push_back(seconds(1, [&] { CUDA(cudaMemcpy(device, sent.data(), BYTES, cudaMemcpyDefault)); }));
        times[3].push_back(seconds(1, [&] { bare('u'); }));
        times[4].push_back(seconds(1, [&] { CUDA(cudaMemcpy(back.data(), device, BYTES, cudaMemcpyDefault)); }));
        EXPECT(back == sent);
        times[5].push_back(seconds(1, [&] { bare('d'); }));
    }
    for (std::vector<double> &kind : times) {
        std::sort(kind.begin(), kind.end());
        std::printf("%g\n", kind[kind.size() / 2]);
    }
}
