package skep.spark;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;

/** Bytes for every task of a stage: broadcasts of a bounded size, and a short tail that rides in the task. */
record Parcel(List<Broadcast<byte[]>> pieces, byte[] tail) implements Serializable {
    private static final int PIECE_BYTES = 16 << 20, MAX_TAIL_BYTES = 256 << 10;

    void writeTo(OutputStream to) throws IOException {
        for (Broadcast<byte[]> piece : pieces)
            to.write(piece.value());
        to.write(tail);
    }

    void destroy() {
        pieces.forEach(Broadcast::destroy);
    }

    static final class Builder extends ByteArrayOutputStream {
        private final JavaSparkContext spark;
        private final List<Broadcast<byte[]>> pieces = new ArrayList<>();

        Builder(JavaSparkContext spark) {
            this.spark = spark;
        }

        @Override
        public void write(byte[] bytes, int offset, int length) {
            super.write(bytes, offset, length);
            broadcastPast(PIECE_BYTES);
        }

        private void broadcastPast(int limit) {
            if (size() <= limit)
                return;
            pieces.add(spark.broadcast(toByteArray()));
            reset();
        }

        Parcel build() {
            broadcastPast(MAX_TAIL_BYTES);
            return new Parcel(pieces, toByteArray());
        }
    }
}
