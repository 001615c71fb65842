package skep.spark;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.EOFException;
import java.io.IOException;
import java.net.URLDecoder;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.ReadableByteChannel;
import java.nio.channels.WritableByteChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Arrays;

/** Messages as exec/worker/channel.c frames them: a length, and then a JSON object. */
final class Frames {
    static final ObjectMapper JSON = new ObjectMapper();

    static byte[] read(ReadableByteChannel from) throws IOException {
        ByteBuffer length = fill(from, Long.BYTES).order(ByteOrder.nativeOrder());
        return fill(from, Math.toIntExact(length.getLong(0))).array();
    }

    private static ByteBuffer fill(ReadableByteChannel from, int length) throws IOException {
        ByteBuffer bytes = ByteBuffer.allocate(length);
        while (bytes.hasRemaining())
            if (from.read(bytes) < 0)
                throw new EOFException();
        return bytes;
    }

    static void write(WritableByteChannel to, byte[] message) throws IOException {
        ByteBuffer frame = ByteBuffer.allocate(Long.BYTES + message.length).order(ByteOrder.nativeOrder());
        frame.putLong(message.length).put(message).flip();
        while (frame.hasRemaining())
            to.write(frame);
    }

    /** Adds the members of one object to another, without reading either. Neither may be empty. */
    static byte[] merge(byte[] first, byte[] second) {
        byte[] both = Arrays.copyOf(first, first.length + second.length - 1);
        both[first.length - 1] = ',';
        System.arraycopy(second, 1, both, first.length, second.length - 1);
        return both;
    }

    /** From skep_json_text(). */
    static Path path(String text) {
        return Path.of(URLDecoder.decode(text.replace("+", "%2B"), StandardCharsets.UTF_8));
    }

    /** As skep_json_get_text() expects it. */
    static String text(Path path) {
        return path.toAbsolutePath().toString().replace("%", "%25");
    }
}
