package tilescope;

/** What the overlay shows. */
public enum View {
    /** Nothing. Sampling goes on. */
    OFF,
    /** A small panel in one corner. */
    HUD,
    /** Every panel, over the whole surface. */
    FULL
}
