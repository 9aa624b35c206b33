import java.io.FileReader;
import weka.core.Instances;

/** For each ARFF file, prints a line with the weight that Weka finds for each row. */
public class WeightsInWeka {
    public static void main(String[] paths) throws Exception {
        for (String path : paths) {
            Instances rows = new Instances(new FileReader(path));
            for (int at = 0; at < rows.numInstances(); at++) {
                System.out.print(rows.instance(at).weight() + " ");
            }
            System.out.println();
        }
    }
}
