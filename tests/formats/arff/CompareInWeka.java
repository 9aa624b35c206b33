import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import weka.core.Instances;

/**
 * Prints what Weka makes of each output in a list of inputs and outputs: its number of rows, how
 * many of its leading rows are rows of the input, and whether the two headers are equal.
 */
class CompareInWeka {
    public static void main(String[] paths) {
        for (int at = 0; at < paths.length; at += 2) {
            try {
                System.out.println(compare(load(paths[at]), load(paths[at + 1])));
            } catch (Exception fault) {
                System.out.println(fault);
            }
        }
    }

    static String compare(Instances input, Instances output) {
        int shared = 0;
        for (int row = 0; row < input.numInstances() && shared < output.numInstances(); row++) {
            if (cells(input, row).equals(cells(output, shared))) shared++;
        }
        return output.numInstances() + " " + shared + " " + output.equalHeaders(input);
    }

    static String cells(Instances data, int row) {
        var instance = data.instance(row);
        var text = new StringBuilder().append(instance.weight());
        for (int at = 0; at < data.numAttributes(); at++) {
            boolean isText = data.attribute(at).isString() && !instance.isMissing(at);
            text.append('\0').append(isText ? instance.stringValue(at) : instance.value(at));
        }
        return text.toString();
    }

    static Instances load(String path) throws Exception {
        var text = new String(Files.readAllBytes(Path.of(path)), "UTF-8");
        return new Instances(new StringReader(text));
    }
}
