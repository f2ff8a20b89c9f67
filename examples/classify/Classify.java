import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import javax.imageio.ImageIO;

// Names the digit in a 28x28 greyscale image, through Java 25's foreign function interface.
final Arena arena = Arena.global();
final SymbolLookup relite = SymbolLookup.libraryLookup("librelite.so.1", arena);

// Calls a function whose arguments are pointers and sizes, and throws if its status is an error.
void call(String name, Object... arguments) throws Throwable {
  var types = Stream.of(arguments).map(argument -> argument instanceof Long ? JAVA_LONG : ADDRESS);
  var signature = FunctionDescriptor.of(JAVA_INT, types.toArray(MemoryLayout[] ::new));
  if ((int) function(name, signature).invokeWithArguments(arguments) == 0)
    return;
  var message = (MemorySegment) function("last_error", FunctionDescriptor.of(ADDRESS)).invoke();
  throw new IllegalStateException(message.reinterpret(Long.MAX_VALUE).getString(0));
}

MethodHandle function(String name, FunctionDescriptor signature) {
  return Linker.nativeLinker().downcallHandle(relite.findOrThrow("relite_" + name), signature);
}

// A row-major float32 DLTensor in host memory.
MemorySegment tensor(MemorySegment data, long... shape) {
  var tensor = arena.allocate(48, 8);
  tensor.set(ADDRESS, 0, data);
  tensor.set(JAVA_INT, 8, 1); // kDLCPU
  tensor.set(JAVA_INT, 16, shape.length);
  tensor.set(JAVA_INT, 20, 2 | 32 << 8 | 1 << 16); // kDLFloat, 32 bits, 1 lane
  tensor.set(ADDRESS, 24, arena.allocateFrom(JAVA_LONG, shape));
  return tensor;
}

void main(String[] args) throws Throwable {
  var image = ImageIO.read(new File(args[1])).getRaster();
  float[] pixels = image.getSamples(0, 0, 28, 28, 0, (float[]) null);
  for (int i = 0; i < pixels.length; ++i) pixels[i] /= 255;
  MemorySegment input = arena.allocateFrom(JAVA_FLOAT, pixels), output = arena.allocate(40, 4);

  var out = arena.allocate(ADDRESS);
  call("model_load_file", arena.allocateFrom(args[0]), NULL, out);
  var model = out.get(ADDRESS, 0);
  call("context_create", model, NULL, out);
  var context = out.get(ADDRESS, 0);
  call("context_set_input", context, 0L, tensor(input, 1, 1, 28, 28));
  call("context_bind_output", context, 0L, tensor(output, 1, 10));
  call("context_run", context);
  function("context_destroy", FunctionDescriptor.ofVoid(ADDRESS)).invoke(context);
  function("model_destroy", FunctionDescriptor.ofVoid(ADDRESS)).invoke(model);

  float[] probabilities = output.toArray(JAVA_FLOAT);
  int digit = 0;
  for (int i = 1; i < 10; ++i) digit = probabilities[i] > probabilities[digit] ? i : digit;
  IO.println(String.format(Locale.ROOT, "%d (%.1f%%)", digit, 100 * probabilities[digit]));
}
