package skep.spark;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.Serializable;
import java.nio.ByteBuffer;
import org.apache.spark.serializer.DeserializationStream;
import org.apache.spark.serializer.SerializationStream;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.serializer.SerializerInstance;
import scala.reflect.ClassTag;

/**
 * A shuffle's records, which are a partition's number and a chunk. Java's serializer would keep the last
 * hundred chunks of every stream alive, and Kryo is slow to set up in each task.
 */
final class ChunkSerializer extends Serializer implements Serializable {
    @Override
    public boolean supportsRelocationOfSerializedObjects() {
        return true;
    }

    @Override
    public SerializerInstance newInstance() {
        return new SerializerInstance() {
            @Override
            public SerializationStream serializeStream(OutputStream to) {
                return new Writer(new DataOutputStream(to));
            }

            @Override
            public DeserializationStream deserializeStream(InputStream from) {
                return new Reader(new DataInputStream(from));
            }

            @Override
            public <T> ByteBuffer serialize(T value, ClassTag<T> tag) {
                throw new UnsupportedOperationException("A shuffle uses only streams");
            }

            @Override
            public <T> T deserialize(ByteBuffer bytes, ClassTag<T> tag) {
                return deserialize(bytes, null, tag);
            }

            @Override
            public <T> T deserialize(ByteBuffer bytes, ClassLoader loader, ClassTag<T> tag) {
                throw new UnsupportedOperationException("A shuffle uses only streams");
            }
        };
    }

    private static final class Writer extends SerializationStream {
        private final DataOutputStream to;

        Writer(DataOutputStream to) {
            this.to = to;
        }

        @Override
        public <T> SerializationStream writeObject(T value, ClassTag<T> tag) {
            if (value instanceof Chunk chunk)
                Step.run(() -> {
                    to.writeInt(chunk.producer());
                    to.writeLong(chunk.offset());
                    to.writeInt(chunk.bytes().length);
                    to.write(chunk.bytes());
                });
            else
                Step.run(() -> to.writeInt((Integer)value));
            return this;
        }

        @Override
        public void flush() {
            Step.run(to::flush);
        }

        @Override
        public void close() {
            Step.run(to::close);
        }
    }

    @SuppressWarnings("unchecked")
    private static final class Reader extends DeserializationStream {
        private final DataInputStream from;

        Reader(DataInputStream from) {
            this.from = from;
        }

        @Override
        public <T> T readKey(ClassTag<T> tag) {
            return (T)Step.call(from::readInt);
        }

        @Override
        public <T> T readObject(ClassTag<T> tag) {
            return (T)Step.call(this::readChunk);
        }

        private Chunk readChunk() throws IOException {
            Chunk chunk = new Chunk(from.readInt(), from.readLong(), new byte[from.readInt()]);
            from.readFully(chunk.bytes());
            return chunk;
        }

        @Override
        public void close() {
            Step.run(from::close);
        }
    }
}
