package example;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapred.*;

/** Records that end with the property stanza.end, in files that cannot be split. It first opens stanza.peek. */
public class StanzaInputFormat extends FileInputFormat<LongWritable, Text> {
    @Override
    protected boolean isSplitable(FileSystem files, Path path) {
        return false;
    }

    @Override
    public RecordReader<LongWritable, Text> getRecordReader(InputSplit split, JobConf job, Reporter reporter) throws IOException {
        if (job.get("stanza.peek") != null) {
            Path other = new Path(job.get("stanza.peek"));
            other.getFileSystem(job).open(other).close();
        }
        return new LineRecordReader(job, (FileSplit) split, job.get("stanza.end", ";").getBytes(StandardCharsets.UTF_8));
    }
}
