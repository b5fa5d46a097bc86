// The rows of the tables that `rewrite.pl` appends, laid out as in the driver's `library.rs`.
//
// They are constants, since the library's static constructors are removed with the host code's.
#pragma once

#include <type_traits>
#include <utility>

namespace cpu {

struct Parameter {
    size_t offset, size;
};

struct Kernel {
    const char *name;
    void (*call)();
    const Parameter *parameters;
    size_t parameter_count;
};

struct Variable {
    const char *name;
    const volatile void *address;
    size_t size;
};

template <typename... Types> struct Layout {
    Parameter parameters[sizeof...(Types) + 1] = {};

    constexpr Layout() {
        size_t sizes[] = {sizeof(Types)..., 0}, alignments[] = {alignof(Types)..., 1}, end = 0;
        for (size_t i = 0; i < sizeof...(Types); i++) {
            parameters[i] = {(end + alignments[i] - 1) / alignments[i] * alignments[i], sizes[i]};
            end = parameters[i].offset + sizes[i];
        }
    }
};

// A GPU copies an argument's bytes, and runs no constructor or destructor. The C++ ABI passes a type that has its own
// by reference, and leaves them to the caller, so passing a reference to the bytes skips them.
template <typename T>
constexpr bool is_plain = std::is_trivially_copy_constructible_v<T> && std::is_trivially_destructible_v<T>;
template <typename T> using Passed = std::conditional_t<is_plain<T>, T, T &>;

template <typename T> struct alignas(T) Argument {
    char bytes[sizeof(T)];

    explicit Argument(size_t offset) { memcpy(bytes, arguments + offset, sizeof bytes); }
    T &value() { return *reinterpret_cast<T *>(bytes); }
};

template <auto function, typename Type = decltype(function)> struct Entry;

template <auto function, typename... Types> struct Entry<function, void (*)(Types...)> {
    static constexpr Layout<Types...> layout{};

    template <size_t... I> static void unpack(std::index_sequence<I...>) {
        auto kernel = reinterpret_cast<void (*)(Passed<Types>...)>(function);
        kernel(Argument<Types>(layout.parameters[I].offset).value()...);
    }

    static void call() { unpack(std::index_sequence_for<Types...>{}); }

    static constexpr Kernel named(const char *name) { return {name, call, layout.parameters, sizeof...(Types)}; }
};

} // namespace cpu
