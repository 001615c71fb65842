package skep;

import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.zip.ZipException;
import java.util.zip.ZipFile;

/** A class loader for each list of jars, kept while the files stay the same so that their code stays compiled. */
final class Loaders {
    private static final int MAX_KEPT = 16;

    /** One that is dropped may still be in use. The collector closes its files. */
    private static final Map<List<Object>, ClassLoader> KEPT = new LinkedHashMap<>(MAX_KEPT, 0.75f, true) {
        @Override
        protected boolean removeEldestEntry(Map.Entry<List<Object>, ClassLoader> eldest) {
            return size() > MAX_KEPT;
        }
    };

    static synchronized ClassLoader of(String[] jars) throws IOException {
        List<Object> identity = new ArrayList<>();
        URL[] urls = new URL[jars.length];
        for (int i = 0; i < jars.length; i++) {
            Path path = Path.of(jars[i]);
            identity.add(path);
            identity.add(Files.readAttributes(path, "unix:ino,size,ctime"));
            urls[i] = path.toUri().toURL();
        }
        ClassLoader loader = KEPT.get(identity);
        if (loader == null) {
            for (String jar : jars)
                check(jar);
            KEPT.put(identity, loader = new URLClassLoader(urls, Loaders.class.getClassLoader()));
        }
        return loader;
    }

    /** A class whose initializer has failed cannot be tried again in the same loader. */
    static synchronized void forget(ClassLoader loader) {
        KEPT.values().remove(loader);
    }

    /** A loader would pass over it in silence. */
    private static void check(String jar) throws IOException {
        try {
            if (!Files.isDirectory(Path.of(jar)))
                new ZipFile(jar).close();
        } catch (ZipException e) {
            throw new Failure(jar + " is not a jar: " + e.getMessage());
        }
    }
}
