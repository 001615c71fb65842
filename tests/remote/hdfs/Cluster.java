import java.io.*;
import java.net.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.*;
import org.apache.hadoop.hdfs.*;
import org.apache.hadoop.hdfs.server.namenode.NameNodeAdapter;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.util.ToolRunner;

/**
 * Hadoop's minicluster, as the settings files on the class path describe it. Arguments: a port to take orders on, and
 * the number of DataNodes. An order is one line of words between tabs. Its answer is a status, a newline and the output.
 */
public class Cluster {
    static final Configuration conf = new HdfsConfiguration();
    static MiniDFSCluster cluster;

    static MiniDFSNNTopology.NNConf nameNode(String id, String suffix) {
        return new MiniDFSNNTopology.NNConf(id)
            .setIpcPort(conf.getSocketAddr("dfs.namenode.rpc-address" + suffix, null, 0).getPort())
            .setHttpPort(conf.getSocketAddr("dfs.namenode.http-address" + suffix, "localhost", 0).getPort());
    }

    static void start(int dataNodes) throws IOException {
        String service = conf.get("dfs.nameservices");
        var names = new MiniDFSNNTopology.NSConf(service);
        if (service == null)
            names.addNN(nameNode(null, ""));
        for (String id : conf.getTrimmedStrings("dfs.ha.namenodes." + service))
            names.addNN(nameNode(id, "." + service + "." + id));
        UserGroupInformation.setConfiguration(conf);
        cluster = new MiniDFSCluster.Builder(new Configuration(conf))
            .nnTopology(new MiniDFSNNTopology().addNameservice(names))
            .numDataNodes(dataNodes)
            .storagesPerDatanode(1)
            .build();
        if (service != null)
            cluster.transitionToActive(0);
        cluster.waitActive();
    }

    static int obey(String[] words) throws Exception {
        if (words[0].startsWith("-"))
            return ToolRunner.run(new FsShell(new Configuration(conf)), words);
        if (words[0].equals("snapshot")) {
            cluster.getFileSystem().allowSnapshot(new Path(words[1]));
            cluster.getFileSystem().createSnapshot(new Path(words[1]), "then");
            return 0;
        }
        int node = Integer.parseInt(words[1]);
        switch (words[0]) {
            case "activate" -> cluster.transitionToActive(node);
            case "stand-by" -> cluster.transitionToStandby(node);
            case "stop-name-node" -> cluster.shutdownNameNode(node);
            case "stop-data-node" -> cluster.stopDataNode(node);
            case "enter-safe-mode" -> NameNodeAdapter.enterSafeMode(cluster.getNameNode(node), false);
            case "leave-safe-mode" -> NameNodeAdapter.leaveSafeMode(cluster.getNameNode(node));
            case "forget-tokens" -> {
                var tokens = NameNodeAdapter.getDtSecretManager(cluster.getNamesystem(node));
                System.out.print(tokens.getCurrentTokensSize());
                var field = tokens.getClass().getSuperclass().getDeclaredField("currentTokens");
                field.setAccessible(true);
                ((Map<?, ?>) field.get(tokens)).clear();
            }
            default -> throw new IllegalArgumentException(words[0]);
        }
        return 0;
    }

    static void answer(Socket client) throws IOException {
        String order = new BufferedReader(new InputStreamReader(client.getInputStream(), StandardCharsets.UTF_8)).readLine();
        if (order == null)
            return;
        var output = new ByteArrayOutputStream();
        System.setOut(new PrintStream(output, true, StandardCharsets.UTF_8));
        System.setErr(System.out);
        int status = 1;
        try {
            status = obey(order.split("\t"));
        } catch (Exception failure) {
            failure.printStackTrace();
        }
        client.getOutputStream().write((status + "\n").getBytes());
        output.writeTo(client.getOutputStream());
    }

    public static void main(String[] arguments) throws IOException {
        try {
            start(Integer.parseInt(arguments[1]));
            var orders = new ServerSocket(Integer.parseInt(arguments[0]), 8, InetAddress.getLoopbackAddress());
            while (true) {
                try (Socket client = orders.accept()) {
                    answer(client);
                }
            }
        } catch (Throwable failure) {
            failure.printStackTrace();
            Runtime.getRuntime().halt(1); // its threads would keep the process alive
        }
    }
}
