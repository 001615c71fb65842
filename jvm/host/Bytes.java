package skep;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/** A growing array of bytes, with little-endian numbers. */
final class Bytes {
    private ByteBuffer buffer;
    private int size;

    Bytes() {
        this(new byte[0]);
    }

    Bytes(byte[] contents) {
        buffer = ByteBuffer.wrap(contents).order(ByteOrder.LITTLE_ENDIAN);
        size = contents.length;
    }

    int size() {
        return size;
    }

    byte[] array() {
        return buffer.array();
    }

    void clear() {
        size = 0;
    }

    void putInt(int value) {
        int at = extend(4);
        buffer.putInt(at, value);
    }

    void putLong(long value) {
        int at = extend(8);
        buffer.putLong(at, value);
    }

    void put(byte[] bytes, int length) {
        int at = extend(length);
        System.arraycopy(bytes, 0, array(), at, length);
    }

    private int extend(int length) {
        int at = size;
        size = Math.addExact(size, length);
        if (size > buffer.capacity())
            buffer = ByteBuffer.wrap(Arrays.copyOf(array(), Math.max(size, 2 * at))).order(ByteOrder.LITTLE_ENDIAN);
        return at;
    }
}
