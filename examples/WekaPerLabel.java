import java.io.File;
import java.io.PrintStream;
import java.io.Reader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.StringJoiner;
import javax.xml.parsers.DocumentBuilderFactory;
import org.w3c.dom.Element;
import org.w3c.dom.NodeList;
import weka.classifiers.Classifier;
import weka.core.Attribute;
import weka.core.Instances;
import weka.core.Utils;

/**
 * Binary relevance with any of Weka's classifiers: it trains one for each label, and prints the
 * test rows' scores as CSV. Java 11 and later run this file as it is:
 *
 * <pre>java -cp weka.jar WekaPerLabel.java TRAIN TEST XML weka.classifiers.trees.J48 -M 5</pre>
 *
 * Whatever follows the class is its options. It learns from every attribute that is neither a label
 * nor a string.
 */
public class WekaPerLabel {
    public static void main(String[] args) throws Exception {
        if (args.length < 4) {
            stop("give TRAIN, TEST, XML and a classifier, such as weka.classifiers.trees.J48");
        }
        Instances train = read(args[0]), test = read(args[1]);
        if (!train.equalHeaders(test)) {
            stop("the training and the test file declare different attributes");
        }
        List<String> labels = labelsIn(args[2]);
        Instances trainFeatures = features(train, labels), testFeatures = features(test, labels);

        double[][] scores = new double[test.numInstances()][labels.size()];
        for (int column = 0; column < labels.size(); column++) {
            Attribute label = train.attribute(labels.get(column));
            if (label == null || label.indexOfValue("1") < 0) {
                stop("the label " + labels.get(column) + " must be declared as {0,1}");
            }
            Instances known = withClass(trainFeatures, label);
            for (int row = 0; row < known.numInstances(); row++) {
                known.instance(row).setClassValue(train.instance(row).value(label));
            }
            String[] options = Arrays.copyOfRange(args, 4, args.length);
            Classifier model = (Classifier) Utils.forName(Classifier.class, args[3], options);
            model.buildClassifier(known);

            Instances asked = withClass(testFeatures, label);
            for (int row = 0; row < scores.length; row++) {
                double[] shares = model.distributionForInstance(asked.instance(row));
                scores[row][column] = shares[label.indexOfValue("1")];
            }
        }
        print(labels, scores);
    }

    static Instances read(String path) throws Exception {
        try (Reader reader = Files.newBufferedReader(Path.of(path))) {
            return new Instances(reader);
        }
    }

    static List<String> labelsIn(String path) throws Exception {
        NodeList elements = DocumentBuilderFactory.newInstance().newDocumentBuilder()
            .parse(new File(path)).getElementsByTagName("label");
        List<String> names = new ArrayList<>();
        for (int index = 0; index < elements.getLength(); index++) {
            names.add(((Element) elements.item(index)).getAttribute("name"));
        }
        return names;
    }

    /** Another label that stayed among the features would make the scores too good. */
    static Instances features(Instances data, List<String> labels) {
        Instances kept = new Instances(data);
        for (int index = kept.numAttributes() - 1; index >= 0; index--) {
            if (kept.attribute(index).isString() || labels.contains(kept.attribute(index).name())) {
                kept.deleteAttributeAt(index);
            }
        }
        return kept;
    }

    /** The class is the last attribute, and is missing in every row. */
    static Instances withClass(Instances features, Attribute label) {
        Instances data = new Instances(features);
        data.insertAttributeAt(label, data.numAttributes());
        data.setClassIndex(data.numAttributes() - 1);
        return data;
    }

    static void print(List<String> labels, double[][] scores) throws Exception {
        PrintStream out = new PrintStream(System.out, false, "UTF-8");
        StringJoiner header = new StringJoiner(",");
        labels.forEach(name -> header.add('"' + name.replace("\"", "\"\"") + '"'));
        out.println(header);
        for (double[] row : scores) {
            StringJoiner line = new StringJoiner(",");
            Arrays.stream(row).forEach(score -> line.add(Double.toString(score)));
            out.println(line);
        }
        out.flush();
    }

    static void stop(String reason) {
        System.err.println("WekaPerLabel: " + reason);
        System.exit(1);
    }
}
