package skep;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.net.URLConnection;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.Arrays;

/** The JVM of a worker. Each connection gets a thread and a handler. */
final class Host {
    public static void main(String[] arguments) throws IOException {
        // Taking the socket from standard input points all three standard descriptors at /dev/null.
        PrintStream printed = new PrintStream(new FileOutputStream("/proc/self/fd/2"), true) {
            @Override
            public void close() {}
        };
        ServerSocketChannel listener = (ServerSocketChannel) System.inheritedChannel();
        System.setOut(printed);
        System.setErr(printed);
        System.setIn(InputStream.nullInputStream());
        URLConnection.setDefaultUseCaches("jar", false); // a jar may be replaced
        try {
            while (true) {
                SocketChannel channel = listener.accept();
                new Thread(() -> serve(channel), "skep-handler").start();
            }
        } catch (Throwable failure) {
            failure.printStackTrace();
        } finally {
            Runtime.getRuntime().halt(1); // or the worker would wait for an answer
        }
    }

    private static void serve(SocketChannel channel) {
        Handler handler = null;
        try (channel) {
            Connection connection = new Connection(channel);
            try {
                handler = open(connection.receive().texts);
                for (Reply reply = new Reply();; reply = handler.handle(connection.receive()))
                    connection.send(Failure.NONE, reply);
            } catch (Throwable failure) {
                Failure.report(failure, connection);
            }
        } catch (IOException | Connection.Closed e) {
            // No one is left to tell.
        }
        try {
            if (handler != null)
                handler.close();
        } catch (Exception e) {
            e.printStackTrace();
        }
    }

    /** Takes the handler's class, the time zone, the user, the database, the start in microseconds, and then the jars. */
    private static Handler open(String[] texts) throws Exception {
        Session.begin(texts[1], texts[2], texts[3], Long.parseLong(texts[4]), Loaders.of(Arrays.copyOfRange(texts, 5, texts.length)));
        return (Handler) Class.forName("skep." + texts[0]).getDeclaredConstructor().newInstance();
    }
}
