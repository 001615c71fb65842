package skep;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hive.ql.exec.FileSinkOperator.RecordWriter;
import org.apache.hadoop.hive.ql.io.HiveFileFormatUtils;
import org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat;
import org.apache.hadoop.hive.ql.io.HiveOutputFormat;
import org.apache.hadoop.hive.serde2.AbstractSerDe;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspectorFactory;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorFactory;
import org.apache.hadoop.io.BinaryComparable;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.io.WritableFactories;
import org.apache.hadoop.mapred.FileOutputFormat;
import org.apache.hadoop.mapred.Reporter;
import org.apache.hadoop.mapred.TextInputFormat;

/**
 * Makes one file with a table's SerDe and OutputFormat, for storage/formats/java/writer.c. The first request has the
 * path and the layout, and one of no rows ends the file. Each reply has the bytes that were written meanwhile.
 */
final class TableWriter implements Handler {
    private static final String COMPRESSION_TYPE = "mapreduce.output.fileoutputformat.compress.type";

    private final ByteArrayOutputStream written = new ByteArrayOutputStream();
    private final ColumnBuilder answer = ColumnBuilder.of(PrimitiveObjectInspectorFactory.writableBinaryObjectInspector);
    private AbstractSerDe serde;
    private ObjectInspector inspector;
    private RecordWriter records;
    private boolean isReadAsLines;
    private int footerRecords;

    @Override
    public Reply handle(Request request) throws Exception {
        if (records == null) {
            open(request);
        } else if (request.rows == 0) {
            writeFillers(footerRecords);
            records.close(false);
        }
        Object[] cells = new Object[request.columns.length];
        List<Object> row = Arrays.asList(cells);
        for (int r = 0; r < request.rows; r++) {
            for (int i = 0; i < cells.length; i++)
                cells[i] = request.columns[i].get(r);
            Writable record = serde.serialize(row, inspector);
            if (isReadAsLines && record instanceof BinaryComparable line)
                checkIsOneLine(line);
            if (record != null) // as in Hive, which leaves such a row out
                records.write(record);
        }
        answer.append(new BytesWritable(written.toByteArray()));
        written.reset();
        return new Reply().withRows(1, answer);
    }

    private void open(Request request) throws Exception {
        Path path = new Path(request.texts[0]);
        LentFiles.lend(new LentFiles.Loan(path, 0, 0, null, written));
        TableFormat format = TableFormat.of(request.texts, 1);
        serde = format.serde();
        List<ObjectInspector> inspectors = new ArrayList<>();
        for (Column column : request.columns)
            inspectors.add(Types.inspector(column.type));
        String names = format.properties.getProperty("columns");
        inspector = ObjectInspectorFactory.getStandardStructObjectInspector(
            List.of(names.split(format.properties.getProperty("column.name.delimiter"))), inspectors);

        Class<?> named = format.load("file.outputformat"), substitute = HiveFileFormatUtils.getOutputFormatSubstitute(named);
        HiveOutputFormat<?, ?> output = format.make(substitute, HiveOutputFormat.class);
        boolean isPlainText = substitute == HiveIgnoreKeyTextOutputFormat.class;
        isReadAsLines = isPlainText && format.load("file.inputformat") == TextInputFormat.class
            && format.job.get("textinputformat.record.delimiter", "").isEmpty();
        // Text is known to be compressed by its file's name, which the worker has chosen.
        boolean compresses = format.job.getBoolean("hive.exec.compress.output", false)
            && (isPlainText || !(output instanceof HiveIgnoreKeyTextOutputFormat));
        FileOutputFormat.setCompressOutput(format.job, compresses);
        format.job.set(COMPRESSION_TYPE, format.job.get(COMPRESSION_TYPE).toUpperCase(Locale.ROOT));
        records = output.getHiveRecordWriter(format.job, path, serde.getSerializedClass(), compresses, format.properties, Reporter.NULL);
        footerRecords = format.count("skip.footer.line.count");
        writeFillers(format.count("skip.header.line.count"));
    }

    /** Readers skip the header and footer, so the file must have them. */
    private void writeFillers(int count) throws IOException {
        for (int i = 0; i < count; i++) {
            Writable filler = WritableFactories.newInstance(serde.getSerializedClass());
            if (filler instanceof Text text)
                text.set("-");
            records.write(filler);
        }
    }

    private void checkIsOneLine(BinaryComparable line) {
        byte[] bytes = line.getBytes();
        for (int i = 0, length = line.getLength(); i < length; i++)
            if (bytes[i] == '\n' || bytes[i] == '\r')
                throw new Failure(serde.getClass().getName() + " has put a line end into a row, which would be read as two");
    }
}
