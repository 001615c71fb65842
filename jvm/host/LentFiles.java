package skep;

import java.io.EOFException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.*;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.util.Progressable;

/**
 * The file system that a table's classes see. It has the one file that the worker is reading or writing, under
 * its real name, and the bytes come from the worker and go to it. So Java needs no credentials and no connectors.
 */
final class LentFiles extends FileSystem {
    interface Source {
        /** Up to a block of bytes from there on, and at least one. */
        byte[] fetch(long offset) throws IOException;
    }

    /** It has a source or a sink. */
    record Loan(Path path, long size, long blockSize, Source source, OutputStream sink) {}

    /** Those that Hadoop's own jars would serve, so that a name in a file leads nowhere. */
    private static final String[] SCHEMES = {
        "file", "hdfs", "s3a", "webhdfs", "swebhdfs", "viewfs", "har", "ftp", "sftp", "http", "https"};
    private static final ThreadLocal<Loan> CURRENT = new InheritableThreadLocal<>();

    private final Loan loan = CURRENT.get();
    private URI uri;

    static void install(Configuration conf) {
        for (String scheme : SCHEMES) {
            conf.setClass("fs." + scheme + ".impl", LentFiles.class, FileSystem.class);
            conf.setBoolean("fs." + scheme + ".impl.disable.cache", true);
        }
    }

    /** To this thread, and those that it starts. */
    static void lend(Loan loan) {
        CURRENT.set(loan);
    }

    @Override
    public void initialize(URI name, Configuration conf) throws IOException {
        setConf(conf);
        uri = new Path(name.getScheme(), name.getAuthority(), "/").toUri();
    }

    @Override
    public URI getUri() {
        return uri;
    }

    @Override
    public Path getWorkingDirectory() {
        return new Path(uri);
    }

    @Override
    public void setWorkingDirectory(Path folder) {}

    private boolean isLent(Path path) {
        return loan != null && makeQualified(path).equals(loan.path);
    }

    private boolean isFolder(Path path) {
        for (Path above = loan == null ? null : loan.path.getParent(); above != null; above = above.getParent())
            if (makeQualified(path).equals(above))
                return true;
        return false;
    }

    private static FileNotFoundException refusal(Path path) {
        return new FileNotFoundException(path + ": a table's classes can use only the file that they are given");
    }

    @Override
    public FileStatus getFileStatus(Path path) throws IOException {
        if (isFolder(path))
            return new FileStatus(0, true, 1, 0, 0, makeQualified(path));
        if (!isLent(path) || loan.source == null)
            throw refusal(path);
        return new FileStatus(loan.size, false, 1, loan.blockSize, 0, loan.path);
    }

    @Override
    public FileStatus[] listStatus(Path path) throws IOException {
        if (isFolder(path)) // to list only this file would be a wrong answer
            throw new Failure("Listing " + path + " is not supported: a table's classes are given one file at a time");
        return new FileStatus[] {getFileStatus(path)};
    }

    /** A file's name is no pattern, whatever it holds. */
    @Override
    public FileStatus[] globStatus(Path pattern, PathFilter filter) throws IOException {
        if (!isLent(pattern))
            return super.globStatus(pattern, filter);
        return filter.accept(loan.path) ? listStatus(loan.path) : new FileStatus[0];
    }

    @Override
    public FileStatus[] globStatus(Path pattern) throws IOException {
        return globStatus(pattern, path -> true);
    }

    @Override
    public FSDataInputStream open(Path path, int bufferSize) throws IOException {
        if (getFileStatus(path).isDirectory())
            throw refusal(path);
        return new FSDataInputStream(new Stream());
    }

    @Override
    public FSDataOutputStream create(Path path, FsPermission permission, boolean overwrites, int bufferSize,
                                     short replicas, long blockSize, Progressable progress) throws IOException {
        if (!isLent(path) || loan.sink == null)
            throw refusal(path);
        return new FSDataOutputStream(loan.sink, null);
    }

    @Override
    public FSDataOutputStream append(Path path, int bufferSize, Progressable progress) throws IOException {
        throw refusal(path);
    }

    @Override
    public boolean rename(Path from, Path to) throws IOException {
        throw refusal(to);
    }

    @Override
    public boolean delete(Path path, boolean isRecursive) {
        return false;
    }

    @Override
    public boolean mkdirs(Path path, FsPermission permission) {
        return isFolder(path);
    }

    private final class Stream extends FSInputStream {
        private byte[] held = {};
        private long start, position;

        /** How many of the bytes held lie ahead. */
        private int fill() throws IOException {
            if (position >= loan.size)
                return 0;
            if (position < start || position >= start + held.length)
                held = loan.source.fetch(start = position);
            return (int) (start + held.length - position);
        }

        @Override
        public int read() throws IOException {
            return fill() == 0 ? -1 : held[(int) (position++ - start)] & 0xff;
        }

        @Override
        public int read(byte[] out, int at, int wanted) throws IOException {
            int length = Math.min(wanted, fill());
            if (length == 0)
                return wanted == 0 ? 0 : -1;
            System.arraycopy(held, (int) (position - start), out, at, length);
            position += length;
            return length;
        }

        @Override
        public int available() {
            return (int) Math.max(0, Math.min(Integer.MAX_VALUE, loan.size - position));
        }

        @Override
        public long skip(long length) {
            long skipped = Math.max(0, Math.min(length, loan.size - position));
            position += skipped;
            return skipped;
        }

        @Override
        public void seek(long target) throws IOException {
            if (target < 0)
                throw new EOFException(FSExceptionMessages.NEGATIVE_SEEK);
            position = target;
        }

        @Override
        public long getPos() {
            return position;
        }

        @Override
        public boolean seekToNewSource(long target) {
            return false;
        }
    }
}
