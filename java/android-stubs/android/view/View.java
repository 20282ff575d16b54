package android.view;

public abstract class View {
    public interface OnTouchListener {
        boolean onTouch(View view, MotionEvent event);
    }

    public abstract void setOnTouchListener(OnTouchListener listener);

    public abstract int getWidth();

    public abstract int getHeight();
}
