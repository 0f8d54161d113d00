/* Three checksums of a packet: the Internet's, Adler's, and the parity of its bytes. */
#include "../signal/bench.h"
#include <stddef.h>

KERNEL uint16_t internet_checksum(const uint8_t *bytes, size_t length) {
    uint32_t sum = 0;
    for (; length > 1; length -= 2, bytes += 2) sum += (uint32_t)bytes[0] << 8 | bytes[1];
    if (length) sum += (uint32_t)bytes[0] << 8;
    while (sum >> 16) sum = (sum & 0xffff) + (sum >> 16);
    return (uint16_t)~sum;
}

/* The sums cannot overflow in a packet of up to 5,552 bytes. */
KERNEL uint32_t adler32(const uint8_t *bytes, size_t length) {
    uint32_t low = 1, high = 0;
    while (length--) {
        low += *bytes++;
        high += low;
    }
    return high % 65521 << 16 | low % 65521;
}

KERNEL uint8_t parity(const uint8_t *bytes, size_t length) {
    uint8_t bits = 0;
    for (const uint8_t *end = bytes + length; bytes != end; bytes++) bits ^= *bytes;
    return bits;
}

static uint8_t packet[600];

int main(void) {
    uint32_t sum = 0;
    FILL(packet, next());
    for (int round = 0; round < 160; round++) {
        const uint8_t *payload = packet + round % 8;
        size_t length = 590 - round;
        sum = mix(sum, internet_checksum(payload, length) + adler32(payload, length) + parity(payload, length));
        packet[round] = sum;
    }
    return sum;
}
