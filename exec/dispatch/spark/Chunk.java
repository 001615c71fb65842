package skep.spark;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.Serializable;
import java.nio.file.Path;

/** A stretch of a batch file that task number `producer` of a stage wrote. */
record Chunk(int producer, long offset, byte[] bytes) implements Serializable {
    static final int MAX_BYTES = 1 << 20;

    static Chunk read(int producer, Path path, long offset) throws IOException {
        try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "r")) {
            byte[] bytes = new byte[(int)Math.min(file.length() - offset, MAX_BYTES)];
            file.seek(offset);
            file.readFully(bytes);
            return new Chunk(producer, offset, bytes);
        }
    }

    /** Chunks may arrive in any order. */
    void writeTo(Path path) throws IOException {
        try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "rw")) {
            file.seek(offset);
            file.write(bytes);
        }
    }
}
