package skep;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/** Reads requests and writes replies, in the form of jvm/wire.h. */
final class Connection {
    /** Unwinds a handler whose worker has gone. It is not an Exception, which users' code might swallow. */
    static final class Closed extends Error {
        Closed() {
            super(null, null, false, false);
        }
    }

    private static final int HEADER_BYTES = 8, MAX_MESSAGE_BYTES = 1 << 30;

    private final SocketChannel channel;
    private final ByteBuffer transit = ByteBuffer.allocateDirect(1 << 17).order(ByteOrder.LITTLE_ENDIAN);
    private byte[] received = {};
    /** The reply being sent: an Integer for each word, and a Bytes for each part. */
    private final List<Object> pieces = new ArrayList<>();

    Connection(SocketChannel channel) {
        this.channel = channel;
    }

    Request receive() {
        int size = fill(HEADER_BYTES).getInt();
        if (received.length < size)
            received = new byte[size + size / 8];
        return receive(received, size);
    }

    /** Leaves the last request as it is. */
    Request receiveAside() {
        int size = fill(HEADER_BYTES).getInt();
        return receive(new byte[size], size);
    }

    private Request receive(byte[] bytes, int size) {
        for (int at = 0; at < size; at += transit.limit())
            fill(Math.min(size - at, transit.capacity())).get(bytes, at, transit.limit());
        return new Request(ByteBuffer.wrap(bytes, 0, size).order(ByteOrder.LITTLE_ENDIAN), this);
    }

    /** Moves past a part, and returns it as a buffer over the same array. */
    static ByteBuffer readPart(ByteBuffer message) {
        int size = message.getInt(), start = (int) aligned(message.position());
        message.position(start + size);
        return message.slice(start, size).order(ByteOrder.LITTLE_ENDIAN);
    }

    static String readText(ByteBuffer message) {
        ByteBuffer part = readPart(message);
        return new String(part.array(), part.arrayOffset(), part.limit(), StandardCharsets.UTF_8);
    }

    void send(int status, Reply reply) {
        pieces.clear();
        pieces.addAll(List.of(reply.texts.length, reply.rows, reply.columns.length));
        for (String text : reply.texts)
            pieces.add(new Bytes(text.getBytes(StandardCharsets.UTF_8)));
        for (ColumnBuilder column : reply.columns)
            column.describe(pieces);
        long size = 0;
        for (Object piece : pieces)
            size = piece instanceof Bytes part ? aligned(size + 4) + part.size() : size + 4;
        if (size > MAX_MESSAGE_BYTES)
            throw new IllegalStateException("A batch from Java may take at most " + MAX_MESSAGE_BYTES + " bytes");

        transit.clear().putInt((int) size).putInt(status);
        long at = 0;
        for (Object piece : pieces) {
            if (transit.remaining() < 32)
                flush();
            transit.putInt(piece instanceof Bytes part ? part.size() : (Integer) piece);
            at += 4;
            if (piece instanceof Bytes part) {
                for (; at < aligned(at); at++)
                    transit.put((byte) 0);
                write(part);
                at += part.size();
            }
        }
        flush();
        for (ColumnBuilder column : reply.columns)
            column.clear();
    }

    /** Allocates nothing. */
    void sendStatus(int status) {
        transit.clear().putInt(0).putInt(status);
        flush();
    }

    private static long aligned(long offset) {
        return offset + 15 & -16;
    }

    private void write(Bytes part) {
        for (int at = 0, length; at < part.size(); at += length) {
            if (!transit.hasRemaining())
                flush();
            length = Math.min(part.size() - at, transit.remaining());
            transit.put(part.array(), at, length);
        }
    }

    private ByteBuffer fill(int size) {
        transit.clear().limit(size);
        Thread.interrupted(); // which users' code may have left set, and which would close the channel
        try {
            while (transit.hasRemaining())
                if (channel.read(transit) < 0)
                    throw new Closed();
        } catch (IOException e) {
            throw new Closed();
        }
        return transit.flip();
    }

    private void flush() {
        transit.flip();
        Thread.interrupted();
        try {
            while (transit.hasRemaining())
                channel.write(transit);
        } catch (IOException e) {
            throw new Closed();
        }
        transit.clear();
    }
}
